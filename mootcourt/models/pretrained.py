"""Loading a Hugging Face model and its tokenizer, quietly and without running any code of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import torch
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging


class Architecture(Protocol):
    """Such as AutoModelForCausalLM. It returns the network, and a report on its weights."""

    def from_pretrained(self, source: str, **options: object) -> tuple[PreTrainedModel, dict[str, list[str]]]: ...


class Pretrained(NamedTuple):
    network: PreTrainedModel  # on the CPU
    tokenizer: PreTrainedTokenizerBase
    missing: set[str]  # the weights that its files lack, which are now random


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator() if torch.accelerator.is_available() else torch.device("cpu")


def load_pretrained(
    source: str, kind: Architecture, announce_download: Callable[[], object] = lambda: None, **options: object
) -> Pretrained:
    """A model that is on disk loads without a connection."""
    if (folder := Path(source).expanduser()).is_dir():
        return _load(str(folder), kind, options, download=False)
    if source.startswith((".", "/", "~")):
        raise FileNotFoundError("there is no such folder.")
    try:
        return _load(source, kind, options, download=False)
    except OSError:
        announce_download()
        return _load(source, kind, options, download=True)


@contextmanager
def quietly(*, bars: bool = False) -> Iterator[None]:
    """Hold back transformers' advice, and its progress bars, which would draw over the job's own."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _load(source: str, kind: Architecture, options: dict[str, object], *, download: bool) -> Pretrained:
    files = {"local_files_only": not download, "trust_remote_code": False}
    dtype = torch.float32 if best_device().type == "cpu" else "auto"  # most CPUs emulate half precision, slowly
    with quietly(bars=download):
        # The weights come last, so that having them on disk shows that a download finished.
        tokenizer = AutoTokenizer.from_pretrained(source, **files)
        network, report = kind.from_pretrained(source, output_loading_info=True, **files, **{"dtype": dtype, **options})
        return Pretrained(network, tokenizer, set(report["missing_keys"]))
