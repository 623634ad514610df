"""Our own networks. docs/methods.md has their design, and `saljob.commands.train` their making."""

from functools import cache
from typing import TYPE_CHECKING

from saliency_lib.catalogue import METHODS
from saliency_lib.learned.network import Network
from saliency_lib.learned.runtime import open_session

if TYPE_CHECKING:
    from saliency_lib.arrays import Floats
    from saliency_lib.parameters import Parameters
    from saliency_lib.toolkit.photo import Photo


def net(photo: Photo, _: Parameters) -> Floats:
    return _applied(_loaded("net"), photo)


def net_large(photo: Photo, _: Parameters) -> Floats:
    return _applied(_loaded("net_large"), photo)


def load_network(name: str, gpu: int | None = None, backbone: str | None = None) -> Network:
    sessions = [open_session(METHODS[name].weights.read_bytes(), gpu)]
    if METHODS[name].downloads:
        from saliency_lib.learned.backbone import backbone_session

        sessions.insert(0, backbone_session(backbone, gpu))
    return Network(sessions, knows_flat=True)


def _applied(network: Network, photo: Photo) -> Floats:
    return network(photo.original, photo.at(network.feed.shape))


_loaded = cache(load_network)
