import struct

from compressed_rtf import compress

END, FREE, SECTOR = 0xFFFFFFFE, 0xFFFFFFFF, 512


def compound_file(root):
    """Write nested dicts of streams. Each is padded to 4,096 bytes, to need no mini stream."""
    entries, sectors, chain = [], [], []

    def store(data):
        start = len(sectors)
        sectors.extend(
            data[n : n + SECTOR].ljust(SECTOR, b"\0") for n in range(0, len(data), SECTOR)
        )
        chain.extend([*range(start + 1, len(sectors)), END])
        return start

    def add(name, content, sibling):
        at, child, start, size = len(entries), FREE, END, 0
        entries.append(b"")
        if isinstance(content, dict):
            for each in content.items():
                child = add(*each, child)
        else:
            start, size = store(content.ljust(4096, b"\0")), 4096
        kind = 5 if at == 0 else 2 if size else 1
        label = name.encode("utf-16-le")
        fields = label, len(label) + 2, kind, 1, FREE, sibling, child, start, size
        entries[at] = struct.pack("<64sHBB3I36xIQ", *fields)
        return at

    add("Root Entry", root, FREE)
    directory, table = store(b"".join(entries)), len(sectors)
    chain += [0xFFFFFFFD] * 2
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x8I", 62, 3, 0xFFFE, 9, 6, 2, directory, 0, 4096, END, 0, END, 0
    )
    header += struct.pack("<2I", table, table + 1)
    table = struct.pack(f"<{len(chain)}I", *chain).ljust(2 * SECTOR, b"\xff")
    return header.ljust(SECTOR, b"\xff") + b"".join(sectors) + table


def properties(header, values):
    streams, fixed = {}, bytes(header)
    for key, value in values.items():
        if isinstance(value, int):
            fixed += struct.pack("<HH4xQ", 3 if value < 2**32 else 0x40, key, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        else:
            streams[f"__substg1.0_{key:04X}{0x0D if isinstance(value, dict) else 0x102:04X}"] = (
                value
            )
    return streams | {"__properties_version1.0": fixed}


def test_an_outlook_file_gives_its_people_rtf_body_and_attachments(read, write):
    sender = {0x0C1A: "Ana Roe", 0x0C1F: "/O=KELL/CN=ANA", 0x5D01: "ana@kell.example"}
    body = {0x1000: "106 cells", 0x1009: compress(rb"{\rtf1 10{\super 6} cells}")}
    inner = properties(24, {0x0037: "Tides", 0x1000: "High at noon."})
    message = properties(32, {0x0037: "FW: Rope", 0x0039: 133940196000000000} | sender | body) | {
        "__recip_version1.0_#00000000": properties(8, {0x3001: "Ben Oru", 0x0C15: 2}),
        "__attach_version1.0_#00000000": properties(
            8, {0x3707: "stock.csv", 0x3701: b"item,count\nrope,40".ljust(4096, b"\n")}
        ),
        "__attach_version1.0_#00000001": properties(8, {0x3701: inner}),
    }
    (text, table, enclosed), warnings = read(write("a.msg", compound_file(message)))
    assert text.text == (
        "From: Ana Roe <ana@kell.example>\nCc: Ben Oru\nDate: 2025-06-10\n"
        "Attachments: stock.csv\n\n10^6 cells"
    )
    assert (text.title, table.tables[0].rows, warnings) == ("Rope", (("rope", "40"),), [])
    assert (enclosed.title, enclosed.place) == ("Tides", "attached message 1")
    assert enclosed.text.endswith("High at noon.")
