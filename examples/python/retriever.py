"""A LangChain retriever on Annals. It needs langchain-core.

python3 retriever.py "where do I live?"

It opens the store of the `annals` command or, given ANNALS_TOKEN, talks to `annals serve`, at ANNALS_URL if that is set.
"""

import os
import sys
from typing import Any

import annals
from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field


class AnnalsRetriever(BaseRetriever):
    """Gives each hit as a document, whose metadata is the rest of its episode and its score."""

    memory: annals.UserMemory
    k: int = 4
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Any other arguments of `search`, such as {"wing": "billing", "rerank": True}."""

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        hits = [dict(vars(hit)) for hit in self.memory.search(query, limit=self.k, **self.search_kwargs)]
        return [Document(id=hit.pop("id"), page_content=hit.pop("text"), metadata=hit) for hit in hits]


def as_prompt(documents: list[Document]) -> str:
    return "".join(f"{it.metadata['time']:%Y-%m-%d} {it.metadata['role']}: {it.page_content}\n" for it in documents)


if __name__ == "__main__":
    server = os.environ.get("ANNALS_URL", "http://127.0.0.1:7411") if os.environ.get("ANNALS_TOKEN") else None
    with annals.Memory(server) as memory:
        chain = AnnalsRetriever(memory=memory.user()) | as_prompt
        print(chain.invoke(" ".join(sys.argv[1:])), end="")
