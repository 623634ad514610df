"""The built-in methods. A method's code is imported only when it runs."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saliency_lib import parameters as p

if TYPE_CHECKING:
    from saliency_lib.arrays import Floats
    from saliency_lib.toolkit.photo import Photo

WEIGHTS = Path(__file__).parent / "learned/weights"
EDGE_WEIGHTS = WEIGHTS / "outline.onnx", WEIGHTS / "matting.onnx"


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    paper: str
    parameters: type[p.Parameters]
    module: str = ""  # in saliency_lib.methods, if not the method's name
    version: int = 1  # raise it with any change to the maps, so that stored ones are made again
    inputs: tuple[str, ...] = ()  # the maps that it needs beside the photo
    is_learned: bool = False
    downloads: bool = False  # a backbone, once

    @property
    def weights(self) -> Path:
        """The ONNX file of a learned method."""
        return WEIGHTS / f"{self.name}.onnx"

    def analyse(self, photo: Photo, parameters: p.Parameters, *inputs: Floats) -> Floats:
        """Give a classic method's map, at the photo's working size."""
        if photo.is_flat:  # priors alone would paint an object where there is none
            return photo.blank()
        module: Any = import_module(f"saliency_lib.methods.{self.module or self.name}")
        return getattr(module, self.name)(photo, parameters, *inputs)


_W2MS = "Zhu, Klein, Frintrop, Cao, Cremers 2013"
_DSP = "Chen, Zheng, Hu, Zhou 2016"

METHODS = {
    method.name: method
    for method in (
        Method("w2ms", "Multi-scale region saliency with the W2 distance", _W2MS, p.W2ms, version=3),
        Method("dsp", "Discriminative saliency propagation with sink points", _DSP, p.Dsp, version=3),
        Method("dsps", "DSP on one level of superpixels", _DSP, p.Dsps, "dsp", version=3),
        Method("dgb", "DSP's coarse map: distribution-guided backgroundness", _DSP, p.Dgb, "dsp", version=2),
        Method(
            "refine",
            "DSP's propagation of another tool's map",
            _DSP,
            p.Refine,
            module="dsp",
            version=3,
            inputs=("coarse",),
        ),
        Method(
            "net",
            "A small network, trained on DUTS-TR",
            "on MobileNetV3, Howard et al. 2019",
            p.Parameters,
            version=3,
            is_learned=True,
        ),
        Method(
            "net_large",
            "The best maps; downloads 88 MB once",
            "on DINOv2, Oquab et al. 2023",
            p.NetLarge,
            version=3,
            is_learned=True,
            downloads=True,
        ),
        Method("ft", "Frequency-tuned saliency", "Achanta, Hemami, Estrada, Süsstrunk 2009", p.Parameters),
        Method("rc", "Region contrast", "Cheng, Mitra, Huang, Torr, Hu 2015", p.Rc),
        Method("sf", "Saliency filters", "Perazzi, Krähenbühl, Pritch, Hornung 2012", p.Sf),
        Method("gs", "Geodesic saliency", "Wei, Wen, Zhu, Sun 2012", p.OnSuperpixels),
        Method("mr", "Manifold ranking", "Yang, Zhang, Lu, Ruan, Yang 2013", p.Propagation),
        Method("rbd", "Robust background detection", "Zhu, Liang, Wei, Sun 2014", p.OnSuperpixels),
        Method("mc", "Absorbing Markov chain", "Jiang, Zhang, Lu, Yang, Yang 2013", p.Propagation),
        Method("bsca", "Background-based cellular automata", "Qin, Lu, Xu, Wang 2015", p.Bsca),
    )
}
