"""ptx_to_c.py LIBNVRTC FILE OPTION...: replace CUDA source by C that does what the real NVRTC's PTX says.

Each instruction becomes one statement over ptx.h. Anything that is not listed here is an error, so a new
kernel cannot pass by having part of it ignored. This is emulation: ptxas and the card play no part.
"""

import ctypes
import functools
import re
import sys
from pathlib import Path

SPECIAL_REGISTERS = {"%tid": "thread", "%ctaid": "block", "%nctaid": "size"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
OPPOSITES = {"equ": "ne", "neu": "eq", "ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt"}
INTEGER, REAL, BITS = "[su](16|32|64)", "f(32|64)", "(b16|b32|b64|pred)"

# The value that an instruction gives its first operand. {0}, {1} and {2} are the others.
EXPRESSIONS = {
    rf"mov\.({INTEGER}|{REAL}|{BITS})|cvta(\.to)?\.global\.u64": "{0}",
    rf"add\.({INTEGER}|(rn\.)?{REAL})": "{0} + {1}",
    rf"sub\.({INTEGER}|(rn\.)?{REAL})": "{0} - {1}",
    rf"mul\.(lo\.{INTEGER}|(rn\.)?{REAL})": "{0} * {1}",
    rf"mad\.lo\.{INTEGER}": "{0} * {1} + {2}",
    rf"div\.({INTEGER}|rn\.{REAL})": "{0} / {1}",
    rf"rem\.{INTEGER}": "{0} % {1}",
    rf"neg\.({INTEGER}|{REAL})": "-{0}",
    rf"min\.{INTEGER}": "{0} < {1} ? {0} : {1}",
    rf"max\.{INTEGER}": "{0} > {1} ? {0} : {1}",
    r"abs\.f32": "__builtin_fabsf({0})",
    r"abs\.f64": "__builtin_fabs({0})",
    r"fma\.rn\.f64": "__builtin_fma({0}, {1}, {2})",
    r"sqrt\.rn\.f64": "__builtin_sqrt({0})",
    r"rcp\.rn\.f64": "1 / {0}",
    r"rcp\.approx\.ftz\.f64": "rough_reciprocal({0})",
    rf"and\.{BITS}": "{0} & {1}",
    rf"or\.{BITS}": "{0} | {1}",
    rf"xor\.{BITS}": "{0} ^ {1}",
    r"not\.b(32|64)": "~{0}",
    r"not\.pred": "!{0}",
}

# The same where the operands differ in type: the types of the result and operands, with T the instruction's.
MIXED_EXPRESSIONS = {
    rf"selp\.({INTEGER}|{REAL}|b32|b64)": ("T T T pred", "{2} ? {0} : {1}"),
    r"shl\.b(32|64)": ("T T u32", "{1} < 8 * sizeof {0} ? {0} << {1} : 0"),
    r"shr\.u(32|64)": ("T T u32", "{1} < 8 * sizeof {0} ? {0} >> {1} : 0"),
    r"shr\.s(32|64)": ("T T u32", "{1} < 8 * sizeof {0} ? {0} >> {1} : -({0} < 0)"),
    r"mul\.wide\.u32": ("u64 T T", "(u64){0} * {1}"),
    r"mul\.wide\.s32": ("s64 T T", "(s64){0} * {1}"),
    r"bfi\.b(32|64)": ("T T T u32 u32", "insert_bits({0}, {1}, {2}, {3})"),
    r"cvt\.rni\.f64\.f64": ("T T", "__builtin_rint({0})"),
    r"cvt\.rzi\.f64\.f64": ("T T", "__builtin_trunc({0})"),
    r"cvt\.rzi\.s32\.f64": (
        "s32 T",
        "truncate_to_s64({0} > 0x7fffffff ? 0x7fffffff : {0} < -0x1p31 ? -0x1p31 : {0})",
    ),
    r"cvt\.rzi\.s64\.f64": ("s64 T", "truncate_to_s64({0})"),
    r"vote\.sync\.all\.pred": ("T T u32", "grid->all({1}, {0})"),
}

LAUNCH_SHARED = 1 << 20  # the address of the shared memory that a launch asks for, far above the kernel's own


class UnknownPtxError(Exception):
    pass


def compile_to_ptx(library: Path, source: bytes, options: list[str]) -> str:
    nvrtc = ctypes.CDLL(str(library))
    for builtins in library.parent.glob("libnvrtc-builtins.so.*.*"):
        ctypes.CDLL(str(builtins))
    unit, size = ctypes.c_void_p(), ctypes.c_size_t()

    def fetch(what: str) -> str:
        getattr(nvrtc, f"nvrtcGet{what}Size")(unit, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(unit, text)
        return text.value.decode()

    # The virtual architecture gives the same PTX, and spares the assembler.
    words = [option.replace("=sm_", "=compute_").encode() for option in options]
    nvrtc.nvrtcCreateProgram(ctypes.byref(unit), source, b"gpfit.cu", 0, None, None)
    if nvrtc.nvrtcCompileProgram(unit, len(words), (ctypes.c_char_p * len(words))(*words)) != 0:
        sys.exit(fetch("ProgramLog"))
    return fetch("PTX")


def name_of(text: str) -> str:
    return text.replace("%", "r_").replace("$", "_")


def operand(text: str, kind: str) -> str:
    if special := re.fullmatch(r"(%\w+)\.([xyz])", text):
        if special[1] not in SPECIAL_REGISTERS:
            raise UnknownPtxError(text)
        return f"grid->{SPECIAL_REGISTERS[special[1]]}.{special[2]}"
    if text.startswith("%"):
        return f"{name_of(text)}.{kind}"
    if text.startswith(("0d", "0f")):
        return f"((reg){{.u64 = 0x{text[2:]}}}).{kind}"
    return f"({kind})({name_of(text)})"


def memory(text: str, space: str | None, kind: str) -> str:
    base, _, offset = text.strip("[]").partition("+")
    if space != "shared":  # the others are addressed as on the host
        return f"*({kind} *)({operand(base, 'u64')} + {offset or 0})"
    return (
        f"*({kind} *)shared_at(grid, shared_memory, {operand(base, 'u32')} + {offset or 0}, {LAUNCH_SHARED})"
    )


def assignment(operands: list[str], kinds: list[str], expression: str) -> str:
    result, *others = (operand(text, kind) for text, kind in zip(operands, kinds, strict=True))
    return f"{result} = {expression.format(*others)};"


def comparison(name: str, is_real: bool) -> str:
    """PTX's plain comparisons are false with a NaN, and those that end in u true."""
    if name in OPPOSITES:
        return f"!({comparison(OPPOSITES[name], is_real)})"
    return "{0} < {1} || {0} > {1}" if is_real and name == "ne" else f"{{0}} {COMPARISONS[name]} {{1}}"


def halves(operands: list[str]) -> str:
    """mov.b64 between one register and two."""
    whole, pair = sorted(operands)
    low, high = (operand(half.strip(), "u32") for half in pair.strip("{}").split(","))
    whole = operand(whole, "u64")
    if pair == operands[0]:
        return f"{low} = {whole}, {high} = {whole} >> 32;"
    return f"{whole} = {low} | (u64){high} << 32;"


@functools.cache
def expression_for(opcode: str, operand_count: int) -> tuple[list[str], str] | None:
    """The types and the expression of an instruction that only computes a register."""
    parts = opcode.split(".")
    kind = parts[-1]
    for pattern, expression in EXPRESSIONS.items():
        if re.fullmatch(pattern, opcode):
            return [kind] * operand_count, expression
    for pattern, (kinds, expression) in MIXED_EXPRESSIONS.items():
        if re.fullmatch(pattern, opcode):
            return kinds.replace("T", kind).split(), expression
    if re.fullmatch(rf"cvt\.({INTEGER}|rn\.f64)\.{INTEGER}", opcode):
        return parts[-2:], "{0}"
    if re.fullmatch(rf"setp\.({'|'.join(COMPARISONS | OPPOSITES)})\.({INTEGER}|{REAL}|b16|b32|b64)", opcode):
        return ["pred", kind, kind], comparison(parts[1], kind[0] == "f")
    return None


def instruction(opcode: str, operands: list[str]) -> str:
    kind = opcode.rpartition(".")[2]
    if opcode == "mov.b64" and any("{" in text for text in operands):
        return halves(operands)
    if found := expression_for(opcode, len(operands)):
        return assignment(operands, *found)
    if access := re.fullmatch(rf"(ld|st)(?:\.(global\.nc|global|param|shared))?\.({INTEGER}|{REAL})", opcode):
        if access[1] == "st":
            return f"{memory(operands[0], access[2], kind)} = {operand(operands[1], kind)};"
        widened = kind if kind[0] == "f" else kind[0] + "64"
        return f"{operand(operands[0], widened)} = {memory(operands[1], access[2], kind)};"
    if opcode == "atom.global.add.f64":  # threads run one at a time
        target = memory(operands[1], "global", kind)
        return f"{operand(operands[0], kind)} = {target}, {target} += {operand(operands[2], kind)};"
    if opcode == "shfl.sync.bfly.b32":
        result, in_range = operands[0].split("|")
        expression = f"({operand(in_range, 'pred')} = 1, shuffle(grid, {{0}}, {{1}}, {{2}}, {{3}}))"
        return assignment([result, *operands[1:]], ["u32"] * 5, expression)
    if opcode in ("bra", "bra.uni"):
        return f"goto {name_of(operands[0])};"
    if (opcode, operands) == ("bar.sync", ["0"]):
        return "grid->barrier();"
    if opcode == "ret":
        return "return;"
    raise UnknownPtxError(opcode)


class Translation:
    def __init__(self) -> None:
        self.shared_bytes = 0

    def line(self, text: str) -> str:
        """A brace, a label, a declaration or an instruction."""
        if text in ("{", "}"):
            return text
        if text.endswith(":"):
            return f"{name_of(text)};"
        if re.fullmatch(r"\.(version|target|address_size 64|pragma).*", text):
            return ""
        if declared := re.fullmatch(r"\.reg \.\w+\s+(%\w+)(?:<(\d+)>)?;", text):
            numbers = range(int(declared[2])) if declared[2] else [""]
            return "reg " + ", ".join(f"{name_of(declared[1])}{number}" for number in numbers) + ";"
        if shared := re.fullmatch(r"\.shared \.align \d+ \.b8 (\S+)\[(\d+)\];", text):
            offset = -self.shared_bytes // 16 * -16
            self.shared_bytes = offset + int(shared[2])
            return f"enum {{ {name_of(shared[1])} = {offset} }};"
        if sized := re.fullmatch(r"\.extern \.shared \.align \d+ \.b8 (\S+)\[\];", text):
            return f"enum {{ {name_of(sized[1])} = {LAUNCH_SHARED} }};"
        parsed = re.fullmatch(r"(?:@(!?)(%\w+)\s+)?([a-z][\w.]*)\s*(.*);", text)
        if not parsed:
            raise UnknownPtxError(text)
        statement = instruction(parsed[3], re.findall(r"\{.*?\}|[^,\s]+", parsed[4]))
        return f"if ({parsed[1]}{operand(parsed[2], 'pred')}) {statement}" if parsed[2] else statement


def translate(ptx: str) -> str:
    entry = (
        r"\.visible \.entry (\w+)\(\s*\.param \.align \d+ \.b8 (\w+)\[(\d+)\]\s*\)\s*\.maxntid (\d+), 1, 1"
    )
    ptx = re.sub(entry, r"ENTRY(\1, \2, \3, \4)", re.sub(r"//.*", "", ptx))
    translation = Translation()
    lines = filter(None, map(str.strip, ptx.splitlines()))
    body = [text if text.startswith("ENTRY(") else translation.line(text) for text in lines]
    return "\n".join([f"static _Alignas(16) char shared_memory[{translation.shared_bytes}];", *body, ""])


if __name__ == "__main__":
    file = Path(sys.argv[2])
    try:
        file.write_text(translate(compile_to_ptx(Path(sys.argv[1]), file.read_bytes(), sys.argv[3:])))
    except UnknownPtxError as unknown:
        sys.exit(f"the emulation does not know this PTX: {unknown}")
