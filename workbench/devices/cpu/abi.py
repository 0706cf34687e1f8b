"""The structures and constants that Python shares with runtime/, which is compiled with assertions that they agree."""

import ctypes
import enum
from ctypes import c_bool, c_char, c_double, c_int64, c_uint16, c_uint32, c_uint64, c_void_p

from workbench.devices.cpu import layout
from workbench.devices.watching import Happening

NO_SITE = 0xFFFFFFFF
REACH = 7


class Observers(enum.IntFlag):
    """The table in runtime/observers.h."""

    SPECULATION = 1
    RACE_CHECKER = 2
    COUNTERS = 4
    VALUE_CHECKER = 8
    MEETING_CHECKER = 16
    FOOTPRINTS = 32
    TRACER = 64


class AccessFlags(enum.IntFlag):
    WRITES = 1
    VOLATILE = 2
    ATOMIC = 4
    BLOCK_SCOPE = 8
    READS = 16
    IS_TICKET = 32
    COMPARES = 64
    COPIES = 128


class Use(enum.IntEnum):
    STORE = 0
    BRANCH = enum.auto()
    ADDRESS = enum.auto()
    PRINT = enum.auto()
    PRODUCT = enum.auto()
    SAMPLE = enum.auto()


class Touch(enum.IntFlag):
    READ = 1
    WRITE = 2
    UPDATE = 4
    SIGNAL = 8


class Kind(enum.IntEnum):
    NONE = 0
    OUT_OF_BOUNDS = enum.auto()
    MISALIGNED = enum.auto()
    READ_ONLY = enum.auto()
    BAD_INDEX = enum.auto()
    ASSERTION = enum.auto()
    TRAP = enum.auto()
    STACK_OVERFLOW = enum.auto()
    BAD_CALL = enum.auto()
    BARRIER_DIVERGENCE = enum.auto()
    WARP_DIVERGENCE = enum.auto()
    PARTIAL_WARP = enum.auto()
    GRID_DIVERGENCE = enum.auto()
    LOCAL_ATOMIC = enum.auto()
    STUCK_BARRIER = enum.auto()
    BAD_FREE = enum.auto()
    BAD_HANDLE = enum.auto()
    OUTSIDE_SURFACE = enum.auto()
    RACE = enum.auto()
    UNINITIALIZED = enum.auto()
    UNSET_VARIABLE = enum.auto()
    AWAITED_COPY = enum.auto()
    IDLE_LANE = enum.auto()
    CALLER_NOT_NAMED = enum.auto()
    NAMED_LANE_ABSENT = enum.auto()
    WORK_ITEM_ABSENT = enum.auto()
    OVERFLOW = enum.auto()


class Region(ctypes.Structure):
    _fields_ = (
        ("start", c_uint64),
        ("size", c_uint64),
        ("writable_size", c_uint64),
        ("data", c_void_p),
        ("written", c_bool),
        ("watched", c_bool),
        ("has_footprint", c_bool),
        ("defined", c_void_p),
        ("touched", c_void_p),
        ("stamps", c_void_p),
    )


class Counting(ctypes.Structure):
    _fields_ = (
        ("passes", c_void_p),
        ("sites", c_void_p),
        ("cores", c_void_p),
        ("pass_count", c_uint32),
        ("site_count", c_uint32),
        ("blocks", c_uint64),
    )


class WarpRequest(ctypes.Structure):
    _fields_ = (
        ("addresses", c_uint64 * 32),
        ("block", c_uint64),
        ("warp", c_uint32),
        ("active", c_uint32),
        ("size", c_uint32),
        ("waste", c_uint32),
    )


class Traffic(ctypes.Structure):
    _fields_ = tuple(
        (name, c_uint64)
        for name in (
            *("requests", "lanes", "units", "ideal", "lines", "cells"),
            *("wavefronts", "turns", "first_reads", "first_requests"),
        )
    )


class CoreCounts(ctypes.Structure):
    _fields_ = (
        ("longest_warp", c_uint64),
        ("hottest_sector", c_uint64),
        ("latest_stamp", c_uint64),
        ("padding", c_uint64 * 5),
    )


class SiteCounts(ctypes.Structure):
    _fields_ = (
        ("branches", c_uint64),
        ("divergent", c_uint64),
        ("traffic", Traffic * 4),
        ("worst", WarpRequest),
        ("slot", c_uint64),
        ("rereads", c_uint64 * 33),
        ("distances", c_uint64 * 32),
        ("active", c_uint32),
        ("size", c_uint32),
        ("memory", c_uint32),
        ("known", c_uint64 * 2),
        ("costs", c_uint32 * 3 * 128),
    )


class Witness(ctypes.Structure):
    _fields_ = (
        ("site", c_uint32),
        ("thread", c_uint32),
        ("block", c_uint64),
        ("writes", c_bool),
        ("atomic", c_bool),
        ("neighbours", c_uint16 * (2 * REACH + 1)),
    )


class Finding(ctypes.Structure):
    _fields_ = (
        ("kind", c_uint32),
        ("own", Witness),
        ("other", Witness),
        ("address", c_uint64),
        ("size", c_uint64),
        ("operands", c_int64 * 2),
        ("barrier_before", c_uint32),
        ("barrier_after", c_uint32),
        ("count", c_uint64),
        ("text", c_char * 256),
    )


class Span(ctypes.Structure):
    _fields_ = (("start", c_uint64), ("end", c_uint64), ("touches", ctypes.c_uint8))


class HeapBlock(ctypes.Structure):
    _fields_ = (
        ("size", c_uint64),
        ("offset", c_uint64),
        ("next_freed", c_uint32),
        ("is_users", c_bool),
        ("is_freed", c_bool),
    )


class Heap(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("memory", "defined", "regions", "blocks")),
        *((name, c_uint64) for name in ("capacity", "limit", "used", "end")),
        ("spare", c_uint64 * 64),
        *(
            (name, c_uint32)
            for name in ("other_region_count", "block_count", "freed_count", "first_freed", "last_freed")
        ),
    )


class ChildLaunch(ctypes.Structure):
    _fields_ = (
        ("kernel", c_uint64),
        ("stream", c_uint64),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("shared_bytes", c_uint32),
        ("parameter_bytes", c_uint32),
        ("site", c_uint32),
    )


class TraceRecord(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("time", "block", "address")),
        ("stride", ctypes.c_int32),
        *((name, c_uint32) for name in ("number", "active", "payload")),
        *((name, ctypes.c_uint8) for name in ("kind", "flags", "warp", "size")),
        ("lists_addresses", c_bool),
        ("has_one_value", c_bool),
    )


class Watch(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("block", "start", "end")),
        ("warps", c_uint32),
        ("wants_local_reads", c_bool),
        ("verbs", ctypes.c_uint8),
        ("unit", c_uint32),
        *((name, c_void_p) for name in ("counts", "last", "records", "payload")),
        *((name, c_uint64) for name in ("capacity", "record_count", "payload_size")),
        ("is_cut", c_bool),
    )


class LaunchState(ctypes.Structure):
    _fields_ = (
        ("kernel", c_void_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("parameters", c_void_p),
        ("regions", ctypes.POINTER(Region)),
        ("region_count", c_uint32),
        ("shared_count", c_uint32),
        ("shared", ctypes.POINTER(Region)),
        ("shared_bytes", c_uint32),
        ("zeroed_shared_bytes", c_uint32),
        ("dynamic_shared_bytes", c_uint32),
        ("cores", c_uint32),
        ("output_capacity", c_uint32),
        ("output", c_void_p),
        ("progress", ctypes.POINTER(c_uint64)),
        ("observers", c_uint32),
        ("work_left", c_int64),
        ("work_kept", c_int64),
        ("first_block", c_uint64),
        ("end_block", c_uint64),
        ("lets_warps_meet", c_bool),
        ("is_order_free", c_bool),
        ("is_speculative", c_bool),
        ("counting", Counting),
        ("heap", ctypes.POINTER(Heap)),
        ("watch", ctypes.POINTER(Watch)),
        ("output_size", c_uint64),
        ("seconds", c_double),
        ("is_out_of_work", c_bool),
        ("has_finished_block", c_bool),
        ("is_in_doubt", c_bool),
        ("observed_blocks", c_uint64),
        ("fault", Finding),
        ("is_fault_count_complete", c_bool),
        ("warning_count", c_uint32),
        ("warnings", ctypes.POINTER(Finding)),
        ("span_count", c_uint64),
        ("footprint", ctypes.POINTER(Span)),
        ("children", c_void_p),
        ("children_size", c_uint64),
    )


def assertions() -> str:
    """C++ that compiles only if the runtime's layouts and constants are those that Python uses."""
    shared = (
        "SLOT_SHIFT",
        "SHARED_WINDOW",
        "LOCAL_WINDOW",
        "LOCAL_START",
        "SHARED_SHIFT",
        "SHARED_SLOTS",
        "GRID_SLOT",
        "RESIDENT_WARPS",
        "FIRST_HEAP_SLOT",
        "HEAP_SLOTS",
    )
    values: dict[str, int] = {"NO_SITE": NO_SITE, "Witness::REACH": REACH}
    values |= {name: getattr(layout, name) for name in shared}
    values |= {name: flag.value for name, flag in AccessFlags.__members__.items()}
    values["slot_start(FIRST_HEAP_SLOT)"] = layout.slot_start(layout.FIRST_HEAP_SLOT)
    for enumeration in (Kind, Use, Touch, Happening):
        members = enumeration.__members__.items()
        values |= {f"u32({enumeration.__name__}::{name.lower()})": member.value for name, member in members}
    for name, observer in Observers.__members__.items():
        values[f"Observers::bit<{name.title().replace('_', '')}>()"] = observer.value
    for structure in (
        Region,
        Counting,
        Traffic,
        CoreCounts,
        WarpRequest,
        SiteCounts,
        Witness,
        Finding,
        Span,
        HeapBlock,
        Heap,
        ChildLaunch,
        TraceRecord,
        Watch,
        LaunchState,
    ):
        name = structure.__name__
        values[f"sizeof({name})"] = ctypes.sizeof(structure)
        for member, *_ in structure._fields_:
            values[f"__builtin_offsetof({name}, {member})"] = getattr(structure, member).offset
            values[f"sizeof({name}::{member})"] = getattr(structure, member).size
    return "".join(f"static_assert({expression} == {value}ul);\n" for expression, value in values.items())
