"""A labelling job against a real llama-server on loopback, with structured output and logprobs.

    python -m benchmarks.llama_server MODEL.gguf [--server PATH] [--rows N]

conda-forge's llama.cpp package has the server, and llama.cpp's convert_hf_to_gguf.py makes the model file.
"""

import argparse
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from tenacity import retry, stop_after_delay, wait_fixed

from benchmarks.harness import ROOT
from mootcourt import Court

SLOTS = 4
SLOT_TOKENS = 2048


@contextmanager
def llama_server(program, model):
    """Yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --parallel {SLOTS} --ctx-size {SLOTS * SLOT_TOKENS} --threads 1"
    # Decoding greedily, a tiny model can repeat itself inside a JSON string until the context is full.
    options += " --dry-multiplier 0.8 --n-predict 300 --log-disable"
    command = [program, "--model", model, *options.split()]
    with subprocess.Popen(command) as server:
        try:
            retry(stop=stop_after_delay(120), wait=wait_fixed(0.5))(urlopen)(f"http://127.0.0.1:{port}/health").close()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--rows", type=int, default=8)
    arguments = parser.parse_args()
    with llama_server(arguments.server, arguments.model) as url, tempfile.TemporaryDirectory() as folder:
        endpoint = {"model": Path(arguments.model).stem, "base_url": url, "concurrency": SLOTS}
        with Court(Path(folder, "moot.db"), judge="groundedness", **endpoint) as court:
            print("| Method | Rows | Failed | With a score | Calls | Input tokens cached |\n" + "| --- " * 6 + "|")
            for method in ("single", "debate"):
                rows = court.label(ROOT / "examples/answers.csv", method=method, limit=arguments.rows)
                usage = rows.attrs["usage"]
                print(
                    f"| {method} | {len(rows)} | {rows.attrs['failed']} | {rows['moot_score'].count()} "
                    f"| {usage['calls']} | {usage['cached_tokens'] / usage['input_tokens']:.0%} |",
                    *rows.attrs["errors"],
                    flush=True,
                )
            too_long = {"prompt": "Hello", "context": "word " * SLOT_TOKENS, "response": "Hi"}
            print("A row longer than the context:", court.label([too_long], method="single")["moot_error"][0])


if __name__ == "__main__":
    main()
