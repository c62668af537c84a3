"""Stand-ins for OpenAI-compatible servers, and for the models behind them."""

import json
import math
from http.server import BaseHTTPRequestHandler

from .helpers import local_server, tiny_language_model


def chat_server(answer):
    """`answer` turns a request into a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    return local_server(Handler)


def always(message=None, **masses):
    """A server whose first token always has these probabilities."""
    top = [{"token": token, "logprob": math.log(p)} for token, p in masses.items()]
    choice = {"message": message, "logprobs": {"content": [{"top_logprobs": top}]}}
    return chat_server(lambda request: (200, {"choices": [choice]}))


def error(status, message, code=None, param=None, type="invalid_request_error"):
    return status, {"error": {"message": message, "type": type, "param": param, "code": code}}


def completion(content, finish_reason="stop", tokens=1):
    choice = {"message": {"content": content}, "finish_reason": finish_reason, "logprobs": None}
    return 200, {"choices": [choice], "usage": {"completion_tokens": tokens}}


def reasoner(request):
    """As OpenAI's reasoning models, which name one fault at a time."""
    for option in ("max_tokens", "temperature", "logprobs"):
        if option in request:
            message = f"Unsupported parameter: '{option}' is not supported with this model."
            return error(400, message, "unsupported_parameter", option)
    if request["max_completion_tokens"] < 300:
        return completion("", "length")
    return completion("62", tokens=300)


def thinker(cut_short, whole):
    """As an open model that takes any option, and thinks for 300 tokens."""
    return lambda request: (
        completion(cut_short, "length")
        if request["max_tokens"] < 300
        else completion(whole, tokens=300)
    )


def always_seven():
    """A network whose layers add nothing, so that each token alone decides the next."""
    model, tokenizer = tiny_language_model(dtype="float32")
    seven, words, head = tokenizer.vocab["7"], model.model.embed_tokens, model.lm_head
    for weights in model.requires_grad_(False).parameters():
        weights.fill_(weights.ndim == 1)
    words.weight[:, 0] = head.weight[seven, 0] = 1
    words.weight[seven, 1] = head.weight[tokenizer.eos_token_id, 1] = 2
    return model, tokenizer
