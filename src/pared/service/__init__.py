"""Fitted models over HTTP, with examples that a Raft cluster keeps.

`ModelMachine` is what is replicated: model files and examples, as bytes. Each node derives its
own models and indexes from that, and a `Server` answers requests from them.
"""

from pared.service._machine import ModelMachine
from pared.service._server import Server

__all__ = ["ModelMachine", "Server"]
