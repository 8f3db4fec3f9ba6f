"""Every type that pyarrow, pandas, Polars and DuckDB can write, and how each of them sees a file."""
import datetime as dt
import json
import os
import re
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 60
KEYS = [(i * 37) % 11 for i in range(ROWS)]
NAN, INF = float("nan"), float("inf")
TEXTS = ["", "a", "Å\0😀", "longer than twelve bytes " * 4, "é" * 70]
BYTES = [b"", b"\0", b"\xff\xfe", b"\x80" * 70]


def cycled(values, nulls=True):
    values = [*values, None] if nulls else values
    return [values[(i + i // 7) % len(values)] for i in range(ROWS)]


def limits(bits, signed):
    return [-(2 ** (bits - 1)), -1, 0, 2 ** (bits - 1) - 1] if signed else [0, 1, 2 ** (bits - 1), 2**bits - 1]


def decimals(precision, scale):
    most = Decimal("9" * precision + f"e-{scale}")
    return [most, most.copy_negate(), Decimal(f"1e-{scale}"), Decimal(0)]


def is_parquet(path):
    return path.endswith(".parquet")


def read_table(path):
    return pq.read_table(path) if is_parquet(path) else pa.ipc.open_file(path).read_all()


def write_arrow(table, path, compression=None):
    with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as file:
        file.write_table(table, 16)


class Pyarrow:
    def columns(self):
        own = {}

        def add(kind, values, name=None):
            own[name or str(kind)] = pa.array(cycled(values), kind)

        def coded(name, entries, codes, ordered=False):
            used = pa.array(cycled(list(range(len(entries) - 1, 0, -1))), codes)
            own[name] = pa.DictionaryArray.from_arrays(used, entries, ordered=ordered)
            return own[name]

        add(pa.null(), [])
        add(pa.bool_(), [True, False])
        for bits in (8, 16, 32, 64):
            add(pa.type_for_alias(f"int{bits}"), limits(bits, True))
            add(pa.type_for_alias(f"uint{bits}"), limits(bits, False))
        for kind in (pa.float16(), pa.float32(), pa.float64()):
            add(kind, [NAN, INF, -INF, -0.0, 0.0, 1.5])
        for make, precision in [(pa.decimal32, 1), (pa.decimal32, 9), (pa.decimal64, 3), (pa.decimal64, 18), (pa.decimal128, 5),
                                (pa.decimal128, 38), (pa.decimal256, 20), (pa.decimal256, 76)]:
            add(make(precision, 1), decimals(precision, 1))
        add(pa.date32(), limits(32, True))
        add(pa.date64(), [day * 86_400_000 for day in (-719162, -1, 0, 2932896)])
        for unit, per_second in [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)]:
            add((pa.time32 if per_second < 10**6 else pa.time64)(unit), [0, 1, 86_400 * per_second - 1])
            add(pa.duration(unit), limits(64, True))
            for zone in (None, "UTC", "Europe/Paris", "-03:30"):
                add(pa.timestamp(unit, zone), limits(64 if per_second > 1 else 48, True))
        add(pa.month_day_nano_interval(), [(12, 0, 0), (1, 2, 3_000_000)], "interval")
        add(pa.month_day_nano_interval(), [(-1, 0, 1)], "negative interval")
        for kind in (pa.string(), pa.large_string(), pa.string_view()):
            add(kind, TEXTS)
        for kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
            add(kind, BYTES)
        add(pa.binary(12), [b"\0" * 12, b"\xff" * 12])
        add(pa.uuid(), [uuid.UUID(int=2**128 - 1).bytes, uuid.UUID(int=1).bytes])
        add(pa.json_(), ["{}", '{"a": [1]}'])
        add(pa.bool8(), [1, 0])
        for make in (pa.list_, pa.large_list):
            add(make(pa.int32()), [[], [1, None], [None], list(range(9))])
        add(pa.list_(pa.field("item", pa.string(), False)), [[], TEXTS])
        add(pa.list_(pa.list_(pa.string_view())), [[[], None, [None, *TEXTS]], []])
        add(pa.list_(pa.null()), [[None], []])
        own["fixed list"] = pa.array(cycled([[1.5, None], [NAN, 2]], False), pa.list_(pa.float32(), 2))
        own["tensor"] = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(ROWS * 4).reshape(ROWS, 2, 2))
        add(pa.map_(pa.string(), pa.list_(pa.int8())), [[], [("b", None), ("a", [1, None])]])
        point = pa.struct([pa.field("x", pa.uint64(), False), ("at", pa.timestamp("us", "Asia/Tokyo")),
                           ("price", pa.decimal128(7, 2)), ("inner", pa.struct([("tags", pa.list_(pa.large_string()))]))])
        points = [{"x": 2**64 - 1, "at": 5, "price": Decimal("-1.25"), "inner": {"tags": ["a", None]}}, {"x": 0}]
        add(point, points, "struct")
        add(pa.list_(point), [points, [None], []], "list of structs")
        add(pa.list_(pa.timestamp("s")), [[1, None, 253402300799]], "list of seconds")
        levels = pa.array(["unused", "low", "medium", "high"])
        coded("dictionary", levels, pa.int8())
        coded("dictionary of bytes", pa.array(BYTES), pa.uint16())
        coded("dictionary of large strings", levels.cast(pa.large_string()), pa.int64())
        coded("dictionary of 128", pa.array([str(i) for i in range(128)]), pa.int8())
        coded("dictionary of integers", pa.array([5, 3, 9]), pa.int8())
        coded("dictionary of booleans", pa.array([True, False]), pa.int8())
        coded("dictionary of decimals", pa.array(decimals(9, 2)), pa.int8())
        coded("ordered integers", pa.array([5, 3, 9]), pa.int8(), True)
        ordered = coded("ordered", levels, pa.int32(), True)
        own["struct of ordered"] = pa.StructArray.from_arrays([pa.array(KEYS), ordered], ["n", "level"])
        own["list of ordered"] = pa.ListArray.from_arrays([i // 2 * 2 for i in range(ROWS + 1)], ordered)
        ids = pa.array(cycled([0, 1], False), pa.int8())
        own["sparse union"] = pa.UnionArray.from_sparse(ids, [own["int8"], own["string"]])
        own["dense union"] = pa.UnionArray.from_dense(ids, pa.array(range(ROWS), pa.int32()), [own["int8"], own["string"]])
        add(pa.struct([]), [{}], "empty struct")
        add(pa.list_view(pa.int8()), [[1], []], "list view")
        add(pa.run_end_encoded(pa.int32(), pa.int8()), [1], "run ends")
        return own

    def write(self, columns, start, end, path):
        table = pa.table({"k": KEYS, **columns}).slice(start, end - start)
        if is_parquet(path):
            pq.write_table(table, path, row_group_size=16, write_page_checksum=True)
        else:
            write_arrow(table, path, "zstd")

    def see(self, path):
        def values(column):
            kind = column.type
            if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
                unit = getattr(kind, "unit", "day" if kind.bit_width == 32 else "ms")
                step = {"day": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[unit]
                return [n and n * step for n in column.cast(f"int{kind.bit_width}").to_pylist()]
            return column.to_pylist()

        def categories(array):
            while pa.types.is_nested(array.type):
                array = array.field(1) if pa.types.is_struct(array.type) else array.values
            return array.dictionary.to_pylist()

        def shown(column):
            # Each format has its own names for the fields of lists and maps.
            kind = re.sub(r"(item|element): | \('[^']*'\)", "", str(column.type))
            return kind + str({str(categories(chunk)) for chunk in column.chunks}) if "dictionary" in kind else kind

        table = read_table(path)
        table.validate(full=True)
        return {name: (shown(column), values(column)) for name, column in zip(table.column_names, table.columns)}


class Pandas:
    def columns(self):
        own = {}

        def add(kind, values, nulls=True, name=None):
            own[name or str(kind)] = pd.Series(cycled(values, nulls), dtype=kind)

        for bits in (8, 16, 32, 64):
            for name, signed in (("Int", True), ("UInt", False)):
                add(f"{name}{bits}", limits(bits, signed))
                add(f"{name.lower()}{bits}", limits(bits, signed), False)
        for kind in ("float16", "float32", "float64", "Float64"):
            add(kind, [INF, -0.0, 1.5])
        add("bool", [True, False], False)
        add("boolean", [True, False])
        add("str", TEXTS)
        add("string", TEXTS)
        for unit in ("s", "ms", "us", "ns"):
            moments = ["1677-09-22", "2024-03-31 03:30:00", "2262-04-10"]
            add(f"datetime64[{unit}]", moments)
            add(f"datetime64[{unit}, Europe/Paris]", moments[1:])
            add(f"timedelta64[{unit}]", [dt.timedelta(days=-3), dt.timedelta(seconds=1)])
        add("period[M]", ["2024-01", "1969-12"])
        add("interval[float64, right]", [pd.Interval(0.0, 1.5)])
        levels = ["unused", "low", "medium", "high"]
        add(pd.CategoricalDtype(levels), levels[:0:-1], name="category")
        add(pd.CategoricalDtype(levels, True), levels[:0:-1], name="ordered")
        add(pd.CategoricalDtype([True, False]), [False, True], False, "category of booleans")
        add(pd.CategoricalDtype([5, 3]), [3, 5], False, "category of integers")
        add(pd.ArrowDtype(pa.decimal128(9, 2)), decimals(9, 2))
        for name, values in {
            "bytes": BYTES, "decimal": decimals(20, 4), "date": [dt.date.min, dt.date.max], "time": [dt.time.max, dt.time.min],
            "list": [[1, 2], []], "dict": [{"a": 1.5, "b": ["x"]}], "none": [], "uuid": [uuid.UUID(int=7)],
        }.items():
            add(object, values, name=name)
        return own

    def write(self, columns, start, end, path):
        frame = pd.DataFrame({"k": KEYS, **columns}).rename_axis("id").iloc[start:end]
        frame.to_parquet(path, row_group_size=16) if is_parquet(path) else frame.to_feather(path)

    def see(self, path):
        frame = pd.read_parquet(path) if is_parquet(path) else pd.read_feather(path)
        seen = {name: (repr(column.dtype), column.tolist()) for name, column in frame.items()}
        return {**seen, "index": (f"{frame.index.name} {frame.index.dtype}", frame.index.tolist())}


class Polars:
    def columns(self):
        own = {}

        def add(kind, values, name=None):
            own[name or str(kind)] = pl.Series(cycled(values), dtype=kind)

        add(pl.Null, [])
        add(pl.Boolean, [True, False])
        for bits in (8, 16, 32, 64, 128):
            add(getattr(pl, f"Int{bits}"), limits(bits, True))
            add(getattr(pl, f"UInt{bits}"), limits(bits, False))
        for kind in (pl.Float16, pl.Float32, pl.Float64):
            add(kind, [NAN, -INF, -0.0, 1.5])
        add(pl.Decimal(38, 3), decimals(38, 3), "wide decimal")
        add(pl.Decimal(4, 1), decimals(4, 1), "narrow decimal")
        add(pl.String, TEXTS)
        add(pl.Binary, BYTES)
        add(pl.Date, [dt.date.min, dt.date.max])
        add(pl.Time, [dt.time.min, dt.time.max])
        for unit in ("ms", "us", "ns"):
            add(pl.Datetime(unit), [-(10**13), 0, 1], f"datetime {unit}")
            add(pl.Datetime(unit, "Europe/Paris"), [0, 10**13], f"zoned {unit}")
            add(pl.Duration(unit), [-5, 10**13], f"duration {unit}")
        levels = pl.Enum(["unused", "low", "medium", "high"])
        add(levels, ["high", "low"], "enum")
        add(pl.Categorical, TEXTS, "categorical")
        add(pl.List(levels), [["high", None], []], "list of enum")
        add(pl.List(pl.List(pl.String)), [[TEXTS, None, []], []], "list")
        add(pl.List(pl.Null), [[None], []], "list of nulls")
        add(pl.Array(pl.Int16, 2), [[1, None], [2, 3]], "array")
        add(pl.Struct({"a": pl.Float64, "b": pl.List(pl.Binary), "c": pl.Categorical}), [{"a": NAN, "b": BYTES, "c": "x"}, {}], "struct")
        return own

    def write(self, columns, start, end, path):
        frame = pl.DataFrame({"k": KEYS, **columns})[start:end]
        frame.write_parquet(path, row_group_size=16) if is_parquet(path) else frame.write_ipc(path, compression="lz4")

    def see(self, path):
        frame = pl.read_parquet(path) if is_parquet(path) else pl.read_ipc(path, memory_map=False)
        return {column.name: (str(column.dtype), column.to_list()) for column in frame}


class Duckdb:
    def columns(self):
        names = duckdb.sql("FROM test_all_types()").columns
        own = {name: f'"{name}"' for name in names}
        own["json"] = """('{"a": ' || "int" || '}')::JSON"""
        own["variant"] = """{'a': "int", 'b': [varchar]}::VARIANT"""
        own["geometry"] = "('POINT(1 ' || tinyint || ')')::GEOMETRY"
        own["short interval"] = "to_months(utinyint) + to_days(2) + to_milliseconds(usmallint)"
        own["nested uuid"] = "[{'u': uuid, 'i': to_years(utinyint)}]"
        return own

    def write(self, columns, start, end, path):
        chosen = ", ".join(f'{text} AS "{name}"' for name, text in columns.items())
        rows = duckdb.sql(f"""
            SELECT (i * 37) % 11 AS k, {chosen} FROM range({start}, {end}) r(i)
            JOIN (SELECT *, row_number() OVER () - 1 AS n FROM test_all_types()) ON n = i % 3 ORDER BY i""")
        rows.write_parquet(path) if is_parquet(path) else write_arrow(rows.to_arrow_table(), path)

    def see(self, path):
        rows = duckdb.read_parquet(path) if is_parquet(path) else duckdb.from_arrow(read_table(path))
        texts = rows.select("COLUMNS(*)::VARCHAR").fetchall()
        return {name: (str(kind), [row[i] for row in texts]) for i, (name, kind) in enumerate(zip(rows.columns, rows.types))}


WRITERS = {"pyarrow": Pyarrow(), "pandas": Pandas(), "Polars": Polars(), "DuckDB": Duckdb()}


def write_types(name, ending, unwritten, apart):
    """Writes a writer's types as one file and as three. Each column in `apart` gets a file of its own instead."""
    writer = WRITERS[name]
    columns = {column: values for column, values in writer.columns().items() if column not in unwritten}
    for i, column in enumerate(apart):
        writer.write({column: columns.pop(column)}, 0, ROWS, f"apart-{i}.{ending}")
    writer.write(columns, 0, ROWS, f"whole.{ending}")
    for i in range(3):
        writer.write(columns, i * ROWS // 3, (i + 1) * ROWS // 3, f"part-{i}.{ending}")
    return len(columns)


def differences(name, paths, out):
    """The columns whose type or values the writer sees otherwise in `out` than in its own files, sorted by k."""
    see = WRITERS[name].see
    inputs, output = [see(path) for path in paths], see(out)
    order = sorted(range(ROWS), key=KEYS.__getitem__)
    found = {"columns": [] if list(output) == list(inputs[0]) else list(output), "types": {}, "values": []}
    for column, (kind, values) in output.items():
        before = [value for seen in inputs for value in seen[column][1]]
        if kind != inputs[0][column][0]:
            found["types"][column] = kind.split("{")[0]
        if repr(values) != repr([before[row] for row in order]):
            found["values"].append(column)
    return found
