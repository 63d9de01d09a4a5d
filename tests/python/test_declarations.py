"""The package's ctypes declarations against the header itself."""

import re
import subprocess

from gpfit import _library


def test_struct_members_lie_where_the_header_has_them(root, tmp_path):
    lines = ["#include <gpfit.h>"]
    for name, struct in _library.STRUCTS.items():
        for member, _ in struct._fields_:
            field = getattr(struct, member)
            same = f"offsetof({name}, {member}) == {field.offset}"
            same += f" && sizeof(({name} *)0)->{member} == {field.size}"
            lines.append(f'_Static_assert({same}, "{name}.{member}");')
    (tmp_path / "check.c").write_text("\n".join(lines))
    subprocess.run(["cc", "-fsyntax-only", "-I", root / "core/include", tmp_path / "check.c"], check=True)


def code_of(declaration):
    if "*" in declaration or "[" in declaration:
        return "s" if re.fullmatch(r"const char \*\w*", declaration.strip()) else "p"
    codes = {"size_t": "n", "double": "d", "bool": "b", "uint64_t": "u", "gpfit_status": "e", "void": "-"}
    return codes[declaration.split()[0]]


def test_signatures_are_the_headers(root):
    headers = "".join(path.read_text() for path in (root / "core/include/gpfit").glob("*.h"))
    for name, signature in _library.SIGNATURES.items():
        result, arguments = re.search(rf"GPFIT_API ([\w *]+)gpfit_{name}\(([^)]*)\)", headers).groups()
        codes = [code_of(argument) for argument in arguments.split(",") if argument != "void"]
        assert signature == f"{code_of(result)} {''.join(codes)}", name
