"""Methods that ONNX Runtime runs: our own networks, and what they share with users' models."""

import logging
import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from saliency_lib import METHODS
from saljob.datasets.detail import Detail
from saljob.engine.processes import WORKER_NUMBER
from saljob.errors import SaljobError
from saljob.hashing import digest, digest_json
from saljob.methods.method import FileNoter, MapMaker, Method

if TYPE_CHECKING:
    from saliency_lib.learned.network import Network

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class NetworkMethod(Method):
    """A method that ONNX Runtime runs. Nothing is preloaded, since neither that nor CUDA survives a fork."""

    gives_probabilities = True
    least_detail = Detail.FINE

    on_gpu: bool

    @abstractmethod
    def network(self, gpu: int | None) -> Network: ...

    def require_here(self) -> None:
        if self.on_gpu:
            from saliency_lib.learned.runtime import count_gpus

            with _explained("--device cuda needs a GPU, but this machine "):
                count_gpus()

    def map_maker(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        with _explained():
            network = self.network(int(os.environ.get(WORKER_NUMBER, 0)) if self.on_gpu else None)
        return lambda image: network(image.picture(self.detail))


@dataclass(frozen=True, kw_only=True)
class OwnNetwork(NetworkMethod):
    backbone: str | None  # a folder, in place of the download

    @classmethod
    def named(cls, name: str, on_gpu: bool, backbone: str | None) -> OwnNetwork:
        return cls(
            name=name,
            version=_version_of(name),
            defaults=asdict(METHODS[name].parameters()),
            on_gpu=on_gpu,
            backbone=backbone,
        )

    def require_here(self) -> None:
        super().require_here()
        if METHODS[self.name].downloads:
            with _explained("this machine "):
                from saliency_lib.learned.backbone import backbone_weights, needs_download

                if needs_download(self.backbone):  # the hub's own bar shows only on a terminal
                    log.info("Downloading the backbone of %s, model.safetensors (88 MB)…", self.name)
                backbone_weights(self.backbone)

    def network(self, gpu: int | None) -> Network:
        from saliency_lib.learned.shipped import load_network

        if _version_of(self.name) != self.version:
            raise SaljobError(f"has other weights for {self.name} than the driver")
        return load_network(self.name, gpu, self.backbone)

    def map_maker(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        from saliency_lib.learned.looks import in_steps

        make_map = super().map_maker(cleanup, note_files)
        if self.is_sharp:
            return make_map
        return lambda image: in_steps(make_map(image), image.picture(self.detail).shape)


def _version_of(name: str) -> int:
    return digest_json([METHODS[name].version, digest(METHODS[name].weights.read_bytes())])


@contextmanager
def _explained(subject: str = "") -> Iterator[None]:
    from saliency_lib.learned.runtime import Unavailable

    try:
        yield
    except Unavailable as error:
        raise SaljobError(f"{subject}{error}") from None
