"""An embeddings endpoint on loopback, for MemAlign.

python -m benchmarks.strong.embeddings PORT
"""

import sys

import torch
from aiohttp import web
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def main(port):
    tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME)

    def embedded(text):
        with torch.inference_mode():
            states = model(**tokenizer(text, truncation=True, max_length=128, return_tensors="pt")).last_hidden_state
        return states[0].mean(0).tolist()

    async def embed(request):
        texts = (await request.json())["input"]
        data = [{"object": "embedding", "index": at, "embedding": embedded(text)} for at, text in enumerate(texts)]
        return web.json_response({"data": data, "model": NAME, "usage": {"prompt_tokens": 0, "total_tokens": 0}})

    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/embeddings", embed)
    web.run_app(app, host="127.0.0.1", port=port)


if __name__ == "__main__":
    main(int(sys.argv[1]))
