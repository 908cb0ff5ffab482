"""Upsert, get and delete a caller's records, within a permission.

A restricted writer's new records are named under its prefix. So two customers may use one id, and
neither can learn that the other does.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from gfmrag.build.sources.records import drop_records, put_records, record_path, stored_record
from gfmrag.engine.core import Engine
from gfmrag.errors import ForbiddenError, NoIndexError, NotFoundError
from gfmrag.filters import Permission
from gfmrag.readers.fields import as_metadata, flat
from gfmrag.readers.given import checked_id, checked_record
from gfmrag.records import Record, SourceReport
from gfmrag.store.tables import Tables

GivenRecord = Record | Mapping[str, Any]


def upsert(engine: Engine, given: GivenRecord | Iterable[GivenRecord]) -> list[SourceReport]:
    """Of several with one id, the last counts."""
    permission = engine.permission
    is_many = isinstance(given, Iterable) and not isinstance(given, Mapping | str | bytes)
    records = [checked_record(each) for each in (given if is_many else [given])]  # type: ignore[union-attr, arg-type]
    with engine.building_records(create=True) as build:
        named = {}
        for record in records:
            name = _own_name(build.writer, permission, record.id) or permission.prefix + record.id
            old = stored_record(build.writer, name)
            # It may have been given by its source's name, which is longer than its id.
            named[name] = _stamped(replace(record, id=old.id) if old else record, permission)
        return put_records(build, named)


def delete(engine: Engine, ids: Iterable[object]) -> list[SourceReport]:
    given = [*map(checked_id, ids)]
    try:
        with engine.building_records(create=False) as build:
            names = (_own_name(build.writer, engine.permission, id_) for id_ in given)
            return drop_records(build, dict.fromkeys(filter(None, names)))
    except NoIndexError:
        return []


def get(engine: Engine, given: object) -> Record:
    id_ = checked_id(given)
    with engine.view() as view:

        def is_shown(name: str, _: Record) -> bool:
            return bool(len(view.from_sources([str(record_path(name))])))

        if found := _first(view.tables, engine.permission, id_, is_shown):
            return found[1]
    raise NotFoundError(f"The index has no record {id_!r}. Give an id that was upserted.")


def may_delete(tables: Tables, permission: Permission, name: str) -> bool:
    """Tell whether the record with this source's name is the writer's alone."""
    record, stamp = stored_record(tables, name), permission.stamp
    return bool(record and all(_values(record, key) == {own} for key, own in stamp.items()))


def _first(
    tables: Tables, permission: Permission, id_: str, is_shown: Callable[[str, Record], bool]
) -> tuple[str, Record] | None:
    for name in dict.fromkeys([permission.prefix + id_, id_]):
        if (record := stored_record(tables, name)) and is_shown(name, record):
            return name, record
    return None


def _own_name(tables: Tables, permission: Permission, id_: str) -> str | None:
    """Return the name of the record that a writer means by an id, if it can see one."""
    stamp = permission.stamp

    def is_shown(_: str, record: Record) -> bool:
        return all(value in _values(record, key) for key, value in stamp.items())

    if not (found := _first(tables, permission, id_, is_shown)):
        if stamp and stored_record(tables, permission.prefix + id_):
            raise ForbiddenError(f"The id {id_!r} cannot be used any more. Give another.")
        return None
    if any(_values(found[1], key) != {value} for key, value in stamp.items()):
        raise ForbiddenError(f"The record {id_!r} is shared with others, and so is read-only here.")
    return found[0]


def _stamped(record: Record, permission: Permission) -> Record:
    missing = {}
    for key, value in permission.stamp.items():
        if not (own := _values(record, key)):
            missing[key] = value
        elif own != {value}:
            raise ForbiddenError(
                f"The record {record.id!r} has another {key} than {value!r}, which is all that can "
                "be written here. Leave that key out."
            )
    if not missing:
        return record
    kept = {key: own for key, own in record.metadata.items() if key.casefold() not in missing}
    return checked_record(replace(record, metadata=kept | missing))


def _values(record: Record, key: str) -> set[str]:
    values, lists = as_metadata({k.casefold(): v for k, v in flat(record.metadata)})
    return {*lists.get(key, [values.get(key, "")])} - {""}
