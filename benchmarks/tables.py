"""Tables as input: Parquet bytes and slow URLs against loose files, and a million rows."""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.bench import DATA_SET, Bench, main
from benchmarks.scale import TRIVIAL, check_growth, thumbnails
from benchmarks.usage import watched

_PHOTOS, _ROWS_A_GROUP = 3000, 100  # as Hugging Face writes pictures
_DELAY_SECONDS = 0.1


def compare_with_loose(bench: Bench, what: str, table: Path, target: float) -> None:
    loose, start_up = bench.linked(bench.photos, _PHOTOS), bench.start_up("--method", "net")
    before, took, after = (bench.run(each, "--method", "net") - start_up for each in (loose, table, loose))
    detail = f"{_PHOTOS / took:.0f} photos/s"
    bench.verdicts.at_least(f"net from {what} / from loose files", (before + after) / 2 / took, target, detail)


def parquet(bench: Bench) -> None:
    files = [path.read_bytes() for path in bench.photos]
    # The number after each picture keeps Parquet from storing the repeats once.
    cells = [{"bytes": files[i % len(files)] + b"%d" % i, "path": f"{i}.jpg"} for i in range(_PHOTOS)]
    pq.write_table(pa.table({"image": cells}), table := bench.scratch / "photos.parquet", _ROWS_A_GROUP)
    compare_with_loose(bench, "Parquet bytes", table, 0.95)


def urls(bench: Bench) -> None:
    files = [path.read_bytes() for path in bench.photos]

    class SlowAnswer(BaseHTTPRequestHandler):
        protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

        def do_GET(self) -> None:
            time.sleep(_DELAY_SECONDS)
            body = files[int(Path(self.path).stem) % len(files)]
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowAnswer) as site:
        rows = (f"{i},http://127.0.0.1:{site.server_port}/{i}.jpg\n" for i in range(_PHOTOS))
        (table := bench.scratch / "urls.csv").write_text("id,image\n" + "".join(rows))
        (server := get_context("fork").Process(target=site.serve_forever, daemon=True)).start()
        compare_with_loose(bench, "URLs that take 100 ms", table, 0.85)
        server.terminate()


def million(bench: Bench) -> None:
    small = [path.name for path in thumbnails(bench)]
    usages = []
    for count in (100_000, 1_000_000):
        rows = (f"SKU{i:07},{small[i % len(small)]},Product {i},{i % 97}.99\n" for i in range(count))
        (table := bench.scratch / f"{count}.csv").write_text("SKU,Image,Title,Price\n" + "".join(rows))
        options = "--id", "SKU", "--method", TRIVIAL, "--workers", 2
        usages.append(watched("run", table, "--out", f"{table}.zarr", *options))
    check_growth("rows", usages[0], usages[1], bench.verdicts)


if __name__ == "__main__":
    main(__doc__, DATA_SET, parquet, urls, million)
