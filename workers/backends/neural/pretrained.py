"""Loading Hugging Face checkpoints: only safetensors, and never their code."""

from pathlib import Path
from typing import Any

import torch
import transformers

from inductdb.store.errors import InputError


def load(auto_class: str, source: str | Path, **options: Any) -> Any:
    """In fp32."""
    return load_as_saved(auto_class, source, **options).float()


def load_as_saved(
    auto_class: str, source: str | Path, complete: bool = True, **options: Any
) -> Any:
    """A model by the name of its `Auto` class. If `complete`, no weight may be left random."""
    model, report = _load(
        auto_class, source, use_safetensors=True, output_loading_info=True, **options
    )
    if complete and (missing := [key for key in report["missing_keys"] if "pooler" not in key]):
        raise InputError(
            f"{source} has no trained weights for {sorted(missing)[0]}, so it was not made for "
            "this task. Choose another checkpoint."
        )
    return model


def with_new_head(source: str | Path, seed: int) -> Any:
    """An encoder under a random classifier of one logit. The seed holds for its training too."""
    torch.manual_seed(seed)
    head = {"num_labels": 1, "ignore_mismatched_sizes": True}
    return load("AutoModelForSequenceClassification", source, complete=False, **head)


def load_tokenizer(source: str | Path, **options: Any) -> Any:
    return _load("AutoTokenizer", source, **options)


def _load(auto_class: str, source: str | Path, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        loader = getattr(transformers, auto_class)
        return loader.from_pretrained(str(source), trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load {source}: {str(error).splitlines()[0]}\n"
            "Give a Hugging Face id or a folder, with its weights as safetensors."
        ) from None
