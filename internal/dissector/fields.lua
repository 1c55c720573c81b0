-- The fields that filters can name. The code suits Lua 5.2 to 5.4, so it has no bit operators.

local evenstep = Proto("evenstep", "Evenstep")
local lane = Proto("evenstep_lane", "Evenstep lane")

local CODECS = { [0] = "none", "lz4", "zstd", "zlib", "snappy" }
local CLASSES = { [0] = "control", "realtime", "soft", "notice" }

local f = {
  version = ProtoField.uint8("evenstep.version", "Wire version"),
  flags = ProtoField.uint8("evenstep.flags", "Flags", base.HEX),
  codec = ProtoField.uint8("evenstep.codec", "Compression", base.DEC, CODECS, 0x07),
  sealed = ProtoField.bool("evenstep.sealed", "Sealed", 8, nil, 0x08),
  fragment = ProtoField.bool("evenstep.fragment", "Fragment", 8, nil, 0x10),
  batch = ProtoField.bool("evenstep.batch", "Batch", 8, nil, 0x20),
  id = ProtoField.uint32("evenstep.id", "Id", base.HEX),
  name = ProtoField.string("evenstep.name", "Name"),
  seq = ProtoField.uint32("evenstep.seq", "Sequence number"),
  length = ProtoField.uint32("evenstep.length", "Length"),
  crc = ProtoField.uint32("evenstep.crc", "CRC-32", base.HEX),
  ack = ProtoField.uint64("evenstep.ack", "Ack"),
  call = ProtoField.uint64("evenstep.call", "Call"),
  error = ProtoField.none("evenstep.error", "Error"),
  seat = ProtoField.uint64("evenstep.seat", "Seat"),
  class = ProtoField.uint8("evenstep.class", "Class", base.DEC, CLASSES),
  key = ProtoField.uint64("evenstep.key", "Key"),
  stamp = ProtoField.uint64("evenstep.stamp", "Stamp"),
  settled = ProtoField.uint64("evenstep.settled", "Settled stamp"),
  changed = ProtoField.string("evenstep.changed", "Changed field"),
  unknown = ProtoField.uint32("evenstep.unknown_field", "Unknown field"),
  json = ProtoField.string("evenstep.json", "JSON"),
  body = ProtoField.bytes("evenstep.body", "Body"),
}

local lane_id = ProtoField.uint32("evenstep_lane.id", "Lane id", base.HEX)
local lane_packet = ProtoField.uint64("evenstep_lane.packet", "Packet number")
local lane_sealed = ProtoField.bytes("evenstep_lane.sealed", "Ciphertext and tag")
lane.fields = { lane_id, lane_packet, lane_sealed }

local malformed = ProtoExpert.new("evenstep.malformed", "Malformed", expert.group.MALFORMED, expert.severity.ERROR)
evenstep.experts = { malformed }

local VARINT, FIXED64, LENGTH, GROUP, GROUP_END, FIXED32 = 0, 1, 2, 3, 4, 5

-- For each kind of protobuf field, its wire type and Wireshark's type.
local KINDS = {
  bool = { VARINT, ftypes.BOOLEAN }, enum = { VARINT, ftypes.INT32 },
  int32 = { VARINT, ftypes.INT32 }, sint32 = { VARINT, ftypes.INT32 }, uint32 = { VARINT, ftypes.UINT32 },
  int64 = { VARINT, ftypes.INT64 }, sint64 = { VARINT, ftypes.INT64 }, uint64 = { VARINT, ftypes.UINT64 },
  fixed32 = { FIXED32, ftypes.UINT32 }, sfixed32 = { FIXED32, ftypes.INT32 }, float = { FIXED32, ftypes.FLOAT },
  fixed64 = { FIXED64, ftypes.UINT64 }, sfixed64 = { FIXED64, ftypes.INT64 }, double = { FIXED64, ftypes.DOUBLE },
  string = { LENGTH, ftypes.STRING }, bytes = { LENGTH, ftypes.BYTES },
  message = { LENGTH, ftypes.NONE }, group = { GROUP, ftypes.NONE },
}

do
  local all = {}
  for _, field in pairs(f) do all[#all + 1] = field end
  for name, fields in pairs(messages) do
    for _, field in pairs(fields) do
      local values = field.kind == "enum" and enums[field.of] or nil
      local filter = "evenstep.pb." .. name .. "." .. field.name
      field.wire = KINDS[field.kind][1]
      field.shown = ProtoField.new(field.name, filter, KINDS[field.kind][2], values, nil, nil, field.about)
      all[#all + 1] = field.shown
    end
  end
  evenstep.fields = all
end
