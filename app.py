"""The dashboard's entry point. Start it with `nonstd` or `streamlit run app.py`."""

import os

import streamlit as st
from starlette.middleware import Middleware
from threadpoolctl import threadpool_limits

from nonstd.ui.frame import show_dashboard, show_script_error
from nonstd.ui.runtime.authentication import AuthenticationMiddleware
from nonstd.ui.runtime.server import UNLOAD_ROUTE, MediaAccessMiddleware, manage_lifespan

# Concurrent jobs and the browser oversubscribe the cores, and OpenBLAS's threads then busy-wait.
# The variable limits SciPy's copy of OpenBLAS, which loads later; NumPy's is loaded already.
if "OPENBLAS_NUM_THREADS" not in os.environ:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1, "blas")


def main() -> None:
    show_dashboard()


app = st.App(
    main,
    routes=[UNLOAD_ROUTE],
    middleware=[Middleware(AuthenticationMiddleware), Middleware(MediaAccessMiddleware)],
    lifespan=manage_lifespan,
    on_script_error=show_script_error,
)
