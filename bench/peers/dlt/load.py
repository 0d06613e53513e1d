"""Merge a product file into the existing table `products` with dlt.

usage: load.py FILE    (prints the seconds that it took)
"""

import os
import sys
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import dlt
import pyarrow as pa
from pyarrow import csv

DATABASE_URL = os.environ["DATABASE_URL"]
TYPES = {"price": pa.decimal128(10, 2), "quantity": pa.int32(), "released_on": pa.date32()}

dlt.config["data_writer.disable_compression"] = True
if not urlsplit(DATABASE_URL).password:  # dlt wants one even where the server asks for none.
    dlt.secrets["destination.postgres.credentials.password"] = os.environ.get("PGPASSWORD", "none")


# The default strategy, delete-insert, would give every existing product a new id.
@dlt.resource(primary_key="sku", write_disposition={"disposition": "merge", "strategy": "upsert"})
def products(path: str) -> Iterator[pa.RecordBatch]:
    options = csv.ConvertOptions(column_types=TYPES, null_values=[""], strings_can_be_null=True)
    yield from csv.open_csv(path, convert_options=options)


def main(path: str) -> None:
    destination = dlt.destinations.postgres(DATABASE_URL, create_indexes=False)
    pipeline = dlt.pipeline("peer_dlt", destination=destination, dataset_name="public")
    start = time.perf_counter()
    pipeline.run(products(path), loader_file_format="csv")
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1])
