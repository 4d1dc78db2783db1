"""The retrieve agent: finds a case's exemplars, through the journal."""

import asyncio
from base64 import b64decode, b64encode
from typing import TYPE_CHECKING, cast

import numpy as np

from mootcourt.agents.retrieval import LexicalIndex, VectorIndex
from mootcourt.errors import Stopped
from mootcourt.records import Case, prompt_text
from mootcourt.runtime.run import Run
from mootcourt.specs.judging import JudgeSpec

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

EMBEDDING_BATCH = 128


class Retriever:
    """Its index is built on the first case that the journal does not know, so a replay needs none."""

    def __init__(self, run: Run[JudgeSpec]) -> None:
        self._run, self._embeddings = run, cast("Embeddings", run.spec.embeddings)
        self._embeddings_identity = run.spec.embeddings_identity(self._embeddings)
        self._exemplars: list[Case] = list(run.plan.inputs["exemplars"])
        self._index: LexicalIndex | VectorIndex | None = None
        self._building = asyncio.Lock()

    async def __call__(self, case: Case) -> dict[int, Case]:
        """The nearest exemplars by their position, nearest first."""
        searched = [self._run.parts["exemplars"].dataset, self._embeddings_identity, self._run.spec.shots]
        about = [*searched, case.prompt, case.response, case.rival]
        positions = await self._run.remember("retrieve", about, lambda: self._search(case))
        return {position: self._exemplars[position] for position in positions}

    async def _search(self, case: Case) -> list[int]:
        async with self._building:
            if self._index is None:
                self._index = await self._build_index()
        if isinstance(self._index, LexicalIndex):
            return self._index.nearest(case, self._run.spec.shots)
        (vector,) = await self._embed([case], query=True)
        return self._index.nearest(case, vector, self._run.spec.shots)

    async def _build_index(self) -> LexicalIndex | VectorIndex:
        if self._embeddings is None:
            return await asyncio.to_thread(LexicalIndex, self._exemplars)
        starts = range(0, len(self._exemplars), EMBEDDING_BATCH)
        batches = [await self._embed(self._exemplars[at : at + EMBEDDING_BATCH], query=False) for at in starts]
        return VectorIndex(self._exemplars, np.concatenate(batches))

    async def _embed(self, cases: list[Case], *, query: bool) -> np.ndarray:
        texts, embeddings = [prompt_text(case.prompt) for case in cases], self._embeddings

        async def call() -> str:
            try:
                vectors = await (embeddings.aembed_query(texts[0]) if query else embeddings.aembed_documents(texts))
            except Exception as error:
                raise Stopped(f"The embeddings failed with {type(error).__name__}.") from error
            return b64encode(np.asarray(vectors, "<f4").tobytes()).decode()

        packed = await self._run.remember("embed", [self._embeddings_identity, query, texts], call)
        return np.frombuffer(b64decode(packed), "<f4").reshape(len(texts), -1)
