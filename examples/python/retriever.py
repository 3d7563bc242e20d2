"""A LangChain retriever on `annals serve`. It needs langchain-core.

ANNALS_TOKEN=$(annals token create --user ana) python3 retriever.py "where do I live?"
"""

import sys
from typing import Any

from client import Annals
from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field


class AnnalsRetriever(BaseRetriever):
    """Gives each hit as a document, whose metadata is the rest of its episode and its score."""

    memory: Annals
    k: int = 4
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Any other fields of /v1/search, such as {"wing": "billing", "rerank": True}."""

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        hits = self.memory.call("search", query=query, limit=self.k, **self.search_kwargs)["hits"]
        return [Document(id=hit.pop("id"), page_content=hit.pop("text"), metadata=hit) for hit in hits]


def as_prompt(documents: list[Document]) -> str:
    return "".join(f"{it.metadata['time'][:10]} {it.metadata['role']}: {it.page_content}\n" for it in documents)


if __name__ == "__main__":
    chain = AnnalsRetriever(memory=Annals()) | as_prompt
    print(chain.invoke(" ".join(sys.argv[1:])), end="")
