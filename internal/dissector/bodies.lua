-- Bodies. A reader walks a Tvb up to its stop, and raises an error past it.

local MAX_DEPTH = 100
local MAX_MESSAGE = 8 * 1024 * 1024 + 32

local function has(number, flag) return number % (2 * flag) >= flag end

local function reader(tvb, at, stop) return { tvb = tvb, at = at, stop = stop or tvb:len() } end

local function more(r) return r.at < r.stop end

-- part returns a reader of the next size bytes, and passes them.
local function part(r, size)
  if size > r.stop - r.at then error("a length runs past the end", 0) end
  r.at = r.at + size
  return reader(r.tvb, r.at - size, r.at)
end

-- rest returns what is left as a TvbRange. An empty one is taken from the start, where it is always valid.
local function rest(r) return r.tvb(more(r) and r.at or 0, r.stop - r.at) end

local function take(r, size) return rest(part(r, size)) end

-- varint returns a UInt64 and its range.
local function varint(r)
  local start, value = r.at, UInt64(0)
  for shift = 0, 63, 7 do
    local byte = take(r, 1):uint()
    value = value:bor(UInt64(byte % 128):lshift(shift))
    if byte < 128 then return value, r.tvb(start, r.at - start) end
  end
  error("a varint is too long", 0)
end

-- count is varint for a value that fits in 31 bits.
local function count(r)
  local value, range = varint(r)
  if value:higher() ~= 0 or value:lower() > 0x7FFFFFFF then error("a length is too large", 0) end
  return math.floor(value:lower()), range
end

local function add_number(tree, field, r)
  if field.wire ~= VARINT then
    return tree:add_le(field.shown, take(r, field.wire == FIXED32 and 4 or 8))
  end
  local value, range = varint(r)
  local kind = field.kind
  if kind == "sint32" or kind == "sint64" then
    value = has(value:lower(), 1) and value:rshift(1):bnot() or value:rshift(1)
  end
  if kind == "int64" or kind == "sint64" then
    value = Int64.decode(value:encode(true), true)
  elseif kind == "bool" or kind == "uint32" then
    value = value:lower()
  elseif kind ~= "uint64" then
    value = value:lower() - (value:lower() >= 0x80000000 and 0x100000000 or 0)
  end
  tree:add(field.shown, range, value)
end

local function add_fields(tree, fields, r, depth)
  if depth > MAX_DEPTH then error("messages are nested too deeply", 0) end
  while more(r) do
    local tag, range = varint(r)
    local number, wire = tag:rshift(3):lower(), tag:lower() % 8
    local field = fields[number]
    if wire == GROUP_END then
      return
    elseif not field or wire ~= field.wire and (wire ~= LENGTH or field.wire == GROUP) then
      local item = tree:add(f.unknown, range, number)
      if wire == VARINT then item:append_text(" = " .. tostring((varint(r))))
      elseif wire == GROUP then add_fields(item, {}, r, depth + 1)
      elseif wire == LENGTH then item:add(f.body, take(r, (count(r))))
      elseif wire == FIXED32 or wire == FIXED64 then item:add(f.body, take(r, wire == FIXED32 and 4 or 8))
      else error("a field has no wire type of protobuf's", 0) end
    elseif wire == GROUP then
      add_fields(tree:add(field.shown, range), messages[field.of], r, depth + 1)
    elseif wire ~= LENGTH then
      add_number(tree, field, r)
    else
      local value = part(r, (count(r)))
      if field.kind == "message" then
        add_fields(tree:add(field.shown, rest(value)), messages[field.of], value, depth + 1)
      elseif field.kind == "string" then
        tree:add(field.shown, rest(value), rest(value):string(ENC_UTF_8))
      elseif field.kind == "bytes" then
        tree:add(field.shown, rest(value))
      else
        while more(value) do add_number(tree, field, value) end
      end
    end
  end
end

local function tvb_of(text, title) return ByteArray.new(text, true):tvb(title) end

-- Wireshark has no LZ4 for Lua, and it is the codec that a server prefers.
local function inflate_lz4(r, size)
  local out, n = {}, 0
  local function longer(length)
    local byte = length == 15 and 255
    while byte == 255 do
      byte = take(r, 1):uint()
      length = length + byte
    end
    return length
  end
  while more(r) do
    local token = take(r, 1):uint()
    for char in take(r, longer(math.floor(token / 16))):raw():gmatch(".") do
      n = n + 1
      out[n] = char
    end
    if not more(r) then break end
    local back = take(r, 2):le_uint()
    local length = longer(token % 16) + 4
    if back == 0 or back > n or n + length > size then error("the LZ4 block is corrupt", 0) end
    for i = n + 1, n + length do out[i] = out[i - back] end
    n = n + length
  end
  return tvb_of(table.concat(out), "Inflated body")
end

-- inflate returns a reader of the original body, or nil for a codec that only `evenstep decode` reads.
local function inflate(r, codec)
  if CODECS[codec] ~= "lz4" and CODECS[codec] ~= "zlib" then return nil end
  local size = count(r)
  if size > MAX_MESSAGE then error("the body is too large", 0) end
  local tvb
  if CODECS[codec] == "lz4" then
    tvb = inflate_lz4(r, size)
  else
    local range = rest(r):uncompress("Inflated body")
    tvb = range and range:tvb()
  end
  if not tvb or tvb:len() ~= size then error("the body does not inflate to its stated length", 0) end
  return reader(tvb, 0)
end

local function add_body(tree, id, is_error, r)
  local known = ids[id] or {}
  local fields = messages[known.message]
  if is_error then
    add_fields(tree, messages["evenstep.Error"], r, 1)
  elseif known.name == "Settle" and not fields then
    while more(r) do
      local stamp, range = varint(r)
      tree:add(f.settled, range, stamp)
    end
  elseif not fields then
    if more(r) then tree:add(f.body, rest(r)) end
  elseif known.json then
    tree:add(f.json, rest(r), rest(r):string(ENC_UTF_8))
  else
    if id % 256 == 4 then -- a view starts with the fields that changed
      for _ = 1, (count(r)) do
        local number, range = count(r)
        tree:add(f.changed, range, fields[number] and fields[number].name or tostring(number))
      end
    end
    add_fields(tree, fields, r, 1)
  end
end
