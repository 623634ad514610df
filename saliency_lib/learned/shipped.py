"""Loads `net` and `net_large`. docs/methods.md has their design, and `saljob.training` their making."""

from saliency_lib.catalogue import METHODS
from saliency_lib.learned.network import Network
from saliency_lib.learned.runtime import open_session


def load_network(name: str, gpu: int | None = None, backbone: str | None = None) -> Network:
    sessions = [open_session(METHODS[name].weights.read_bytes(), gpu)]
    if METHODS[name].downloads:
        from saliency_lib.learned.backbone import backbone_session  # the hub's client is slow to import

        sessions.insert(0, backbone_session(backbone, gpu))
    return Network(sessions, is_ours=True)
