import os
import time
import zlib

from inductdb.workers import Model, Scores


class Slow(Model):
    """Small batches that take their time, and can be made to go wrong."""

    seconds: float = 0.1
    size: int = 2
    gpu: bool = False
    torch: bool = False

    def score(self, arguments):
        if os.environ.get("DISK_FULL"):
            raise OSError("No space left on device")
        if self.torch and os.environ.get("TORCH_BROKEN"):
            __import__("torch")
        time.sleep(self.seconds)
        if "crash" in arguments.names:
            os._exit(1)
        if "error" in arguments.names and not os.environ.get("CURED"):
            raise ValueError("the formula is wrong")
        return Scores.of([zlib.crc32(repr(argument).encode()) for argument in arguments])

    def batch_size(self):
        return self.size

    def needs(self):
        return type(super().needs())(("torch",) * self.torch, self.gpu)
