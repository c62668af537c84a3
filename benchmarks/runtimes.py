"""An encoder under ONNX Runtime and OpenVINO, each set up as its documentation advises."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

Run = Callable[[np.ndarray], np.ndarray]
NO_TELEMETRY = ("ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "NNCF_CI")


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=ids).logits


def runtimes(
    model: torch.nn.Module, examples: list[np.ndarray], folder: Path
) -> Iterator[tuple[str, Run]]:
    """Each name with its way from token ids to logits. Calibration sees the `examples`."""
    os.environ.update(dict.fromkeys(NO_TELEMETRY, "1"))
    free = {"ids": {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}}
    ids = torch.ones(3, 7, dtype=torch.long)
    graph = torch.onnx.export(Logits(model).eval(), (ids,), dynamic_shapes=free, verbose=False)
    graph.save(path := folder / "model.onnx")
    yield from _onnx_runtime(path)
    yield from _openvino(path, examples)


def _onnx_runtime(path: Path) -> Iterator[tuple[str, Run]]:
    import onnx
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    def session(file: Path) -> Run:
        loaded = onnxruntime.InferenceSession(file)
        return lambda ids: loaded.run(None, {"ids": ids})[0]

    fused, small = path.with_stem("fused"), path.with_stem("int8")
    optimize_model(str(path), opt_level=0).save_model_to_file(str(fused))
    yield "ONNX Runtime, fp32", session(fused)
    # Without VNNI instructions, products of full 8-bit weights overflow.
    narrow = not torch.cpu.get_capabilities().get("avx512_vnni")
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    products = ["MatMul", "Attention"]
    quantize_dynamic(fused, small, products, True, narrow, extra_options=options)
    yield "ONNX Runtime, int8", session(small)


def _openvino(path: Path, examples: list[np.ndarray]) -> Iterator[tuple[str, Run]]:
    import nncf
    import openvino

    core = openvino.Core()

    def compiled(graph: openvino.Model, precision: str) -> Run:
        loaded = core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": precision})
        return lambda ids: loaded(ids)[0]

    yield "OpenVINO, fp32", compiled(core.read_model(path), "f32")
    best = "bf16" if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
    if best == "bf16":
        yield "OpenVINO, bf16", compiled(core.read_model(path), best)
    kind = nncf.ModelType.TRANSFORMER
    small = nncf.quantize(core.read_model(path), nncf.Dataset(examples), model_type=kind)
    yield "OpenVINO, int8", compiled(small, best)
