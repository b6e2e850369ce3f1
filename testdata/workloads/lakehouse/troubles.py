"""Tables that are badly kept beside tables that are well kept, and a MERGE that becomes slow."""

from session import COLUMNS, Session, Table, csv_source, iceberg, managed, rows, upsert

ROWS, FILES = 1_200_000, 120
ON_READ = {
    "delta": "'delta.enableDeletionVectors' = true",
    "iceberg": "'write.merge.mode' = 'merge-on-read', 'write.delete.mode' = 'merge-on-read'",
}


def create(s: Session, format: str, name: str, query: str, properties: str = "") -> Table:
    table = managed(format, f"kept.{name}") if format == "delta" else iceberg(f"kept.{name}")
    settings = f"TBLPROPERTIES ({properties})" if properties else ""
    s.sql(f"create {format} {name}", f"CREATE TABLE {table} USING {format} {settings} AS {query}", "CREATE", table)
    return table


def keep_tables(s: Session, format: str) -> None:
    spread = f"(SELECT * FROM ({rows(0, ROWS)}) WHERE id % 100000 = 0)"
    for name, properties in (("copied", ""), ("marked", ON_READ[format])):
        table = create(s, format, name, rows(0, ROWS, files=4), properties)
        s.sql(f"merge {format} {name}", upsert(table, spread), "MERGE", table)

    # Every file of the first table spans all ids, so its statistics rule nothing out.
    scattered = create(s, format, "scattered", f"SELECT /*+ REPARTITION({FILES}) */ * FROM ({rows(0, ROWS)})")
    ordered = create(s, format, "ordered", rows(0, ROWS, files=FILES), ON_READ[format])
    for table in (scattered, ordered):
        s.select(f"look up {table}", f"SELECT sum(amount) FROM {table} WHERE id BETWEEN 600000 AND 600100", table)
    if format == "delta":
        s.sql("merge without a bound", upsert(ordered, f"({rows(0, 100)})"), "MERGE", ordered)
    else:
        s.sql("delete from every file", f"DELETE FROM {ordered} WHERE id % 1000 = 1", "DELETE", ordered)
        s.select("read through deletes", f"SELECT sum(amount) FROM {ordered}", ordered)


def slow_down(s: Session, table: Table, changes: Table, delay: str) -> None:
    s.sql(f"create {table}", f"CREATE TABLE {table} ({COLUMNS}) USING {table.format}", "CREATE", table)
    for n in range(10):
        s.sql(f"merge {n} into {table}", upsert(table, "changes"), "MERGE", table, changes, delay=delay if n == 9 else "")


if __name__ == "__main__":
    session = Session("troubles")
    session.spark.sql("CREATE DATABASE kept")
    keep_tables(session, "delta")
    keep_tables(session, "iceberg")
    source = csv_source("changes", range(30))
    session.read_csv(source).createTempView("changes")
    slow_down(session, managed("delta", "kept.slowed"), source, "write")
    slow_down(session, iceberg("kept.slowed"), source, "source")
    session.close()
