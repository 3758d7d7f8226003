"""What the protocol asks of whoever drives it."""

from collections.abc import Sequence

from msgspec import Struct

from pared.raft.core._membership import ChangeResult
from pared.raft.core._messages import InstallSnapshot, Message
from pared.raft.core._records import Entry, Write
from pared.raft.core._snapshots import ChunkRequest


class Ready(Struct):
    """A batch of work. Its parts may be done at the same time, but `committed` before `reads`.

    Attributes
    ----------
    messages
        Send these now: they promise nothing that is not synced.
    write
        Write and sync it, then call `Raft.finish_write`.
    committed
        Apply these in order.
    reads
        The tokens of reads that may now be answered from the state machine.
    chunk_to_store
        Store it, install the snapshot if it is the last, then call `Raft.finish_chunk`.
    chunks_to_send
        Read each, then call `Raft.send_chunk`.
    change_result
        How the change that this leader started has ended.
    """

    messages: Sequence[Message] = ()
    write: Write | None = None
    committed: Sequence[Entry] = ()
    reads: Sequence[int] = ()
    chunk_to_store: InstallSnapshot | None = None
    chunks_to_send: Sequence[ChunkRequest] = ()
    change_result: ChangeResult | None = None
