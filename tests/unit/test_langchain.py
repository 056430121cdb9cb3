"""`ReaiteratorLLM` in real chains."""

from contextlib import closing

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import PromptTemplate

from reaiterator import Model
from reaiterator.langchain import ReaiteratorLLM


class Tokens(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_llm_new_token(self, token, **more):
        self.seen.append(token)


def test_a_chain_on_a_real_model(small_gguf):
    tokens = Tokens()
    llm = ReaiteratorLLM(model=small_gguf, temperature=0, n_tokens=12, callbacks=[tokens])
    with closing(llm), Model(small_gguf) as model:
        chain = PromptTemplate.from_template("The capital of {land} is") | llm | StrOutputParser()
        text = chain.invoke({"land": "the United Kingdom"})
        assert "London" in text
        assert "".join(tokens.seen) == text
        pieces = list(chain.stream({"land": "the United Kingdom"}))
        assert len(pieces) > 2
        assert "".join(pieces) == text
        assert chain.batch([{"land": "Japan"}, {"land": "the United Kingdom"}])[1] == text
        stopped = llm.invoke("The capital of the United Kingdom is", stop=["London"])
        assert stopped == text[: text.index("London")]
        assert llm.get_num_tokens("Naïve 灯台 🌊") == model.count("Naïve 灯台 🌊")
