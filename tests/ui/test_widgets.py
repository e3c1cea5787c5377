from types import SimpleNamespace

from streamlit.runtime.uploaded_file_manager import DeletedFile

from nonstd.reading.sources import Source
from nonstd.ui import widgets


def test_resent_upload_is_handled_once(monkeypatch):
    session_state, widget_options, sources = {}, {}, []
    streamlit_stub = SimpleNamespace(
        session_state=session_state,
        file_uploader=lambda _, **options: widget_options.update(options),
    )
    monkeypatch.setattr(widgets, "st", streamlit_stub)
    widgets.create_uploader("Files", sources.extend, key="files")
    for file in (SimpleNamespace(name="a.txt", getvalue=lambda: b"lol"), DeletedFile("id")):
        session_state[widget_options["key"]] = [file]
        widget_options["on_change"]()
    assert sources == [Source("a.txt", b"lol")]
    assert session_state["files"] == 1
