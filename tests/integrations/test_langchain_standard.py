"""LangChain's own suites. AnyIO's plugin runs their async tests."""

import pytest

pytest.importorskip("langchain_tests")
from langchain_tests.integration_tests import (
    RetrieversIntegrationTests,
    VectorStoreIntegrationTests,
)

from gfmrag.integrations.langchain import GfmragRetriever, GfmragVectorStore

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


class TestVectorStore(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, index):
        return GfmragVectorStore(index)


class TestRetriever(RetrieversIntegrationTests):
    retriever_constructor = GfmragRetriever
    retriever_query_example = "Which crane is stuck?"

    @pytest.fixture(autouse=True)
    def _filled(self, index):
        index.upsert({"id": n, "text": f"Crane {n} is stuck."} for n in range(4))
        self._index = index

    @property
    def retriever_constructor_params(self):
        return {"index": self._index}
