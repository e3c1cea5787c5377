"""The Learn page: N, M and two classifiers, calculated step by step on typed texts."""

import streamlit as st

from nonstd.ui import learn

DEFAULT_TEXTS = {
    "A": "omg u were sooooo right lol, I dont think u know how good it was!!!",
    "B": "lol ok, see u tomorrow. It was soooo late and I definately missed teh bus lol",
}
DEFAULT_QUESTIONED_TEXT = "u missed teh best bit lol"

st.title("Learn")
st.write("Change the texts, and every number below is worked out again.")
with st.container():
    learn.show_active_settings()
texts = {}
for column, (name, default) in zip(st.columns(2), DEFAULT_TEXTS.items(), strict=True):
    with column:
        texts[name] = learn.create_text_input(name, f"Text {name}", default)

st.header("1. Tokens and N")
learn.show_n_calculation(texts)

st.header("2. The similarity M")
with st.container():
    learn.show_m_calculation(texts)

st.header("3. Who wrote it?")
label = "Say that A and B are by two people. A third text, C, turns up:"
learn.show_classifiers(texts, learn.create_text_input("C", label, DEFAULT_QUESTIONED_TEXT))
