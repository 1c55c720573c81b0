-- Frames, envelopes, batches and fragments.

local HEADER, MAGIC = 20, "\077\071\001"
local SEALED, FRAGMENT, BATCH, ENVELOPE = 0x08, 0x10, 0x20, 0x40

-- What one direction of a connection has left unfinished, and what that meant for each packet.
local directions, answers = {}, {}

function evenstep.init() directions, answers = {}, {} end

local function direction_key(pinfo)
  return table.concat({ tostring(pinfo.src), pinfo.src_port, tostring(pinfo.dst), pinfo.dst_port }, " ")
end

local function direction(pinfo)
  local key = direction_key(pinfo)
  directions[key] = directions[key] or { pieces = {} }
  return directions[key]
end

-- once runs step on Wireshark's first pass, which alone is in order. Later
-- passes over the packet ask the same questions, and get the same answers.
local function once(pinfo, step)
  local list = answers[pinfo.number] or { last = 0 }
  answers[pinfo.number] = list
  if not pinfo.visited then
    list[#list + 1] = step() or false
    return list[#list]
  end
  list.last = list.last % math.max(#list, 1) + 1
  return list[list.last]
end

-- add_envelope returns the error mark and the class.
local function add_envelope(tree, r)
  local envelope = part(r, take(r, 1):uint())
  tree = tree:add(rest(envelope), "Envelope")
  local mask, mask_range = varint(envelope)
  local class = 0
  for i, name in ipairs({ "ack", "call", "error", "seat", "class", "key", "stamp" }) do
    if has(mask:lower(), 2 ^ (i - 1)) then
      if name == "error" then
        tree:add(f.error, mask_range)
      else
        local value, range = varint(envelope)
        if name == "class" then class = value:lower() end
        tree:add(f[name], range, name == "class" and class or value)
      end
    end
  end
  return has(mask:lower(), 0x04), class
end

-- join returns a reader of a numbered message's whole body, or nil for a fragment.
local function join(pinfo, class, is_fragment, r)
  local earlier = once(pinfo, function()
    local waiting = direction(pinfo).pieces
    local pieces = waiting[class]
    waiting[class] = nil
    if not is_fragment then return pieces and table.concat(pieces) end
    pieces = pieces or { size = 0 }
    pieces[#pieces + 1], pieces.size = rest(r):raw(), pieces.size + r.stop - r.at
    if pieces.size <= MAX_MESSAGE then waiting[class] = pieces end
  end)
  if is_fragment then return nil end
  return earlier and reader(tvb_of(earlier .. rest(r):raw(), "Joined fragments"), 0) or r
end

local function add_flags(tree, range)
  local item = tree:add(f.flags, range)
  for _, flag in ipairs({ f.codec, f.sealed, f.fragment, f.batch }) do item:add(flag, range) end
  return range:uint()
end

local function add_id(tree, range)
  local id = range:le_uint()
  local name = ids[id] and ids[id].name or string.format("0x%08X", id)
  tree:add_le(f.id, range)
  tree:add(f.name, range, name):set_generated()
  tree:append_text(": " .. name)
  return id, name
end

-- guarded shows an error of read at tree, so that the next message is still read.
local function guarded(tree, read)
  local ok, problem = pcall(read)
  if not ok then tree:add_proto_expert_info(malformed, tostring(problem)) end
end

local function add_message(tree, pinfo, id, flags, numbered, r)
  local is_error, class = false, 0
  if has(flags, ENVELOPE) then is_error, class = add_envelope(tree, r) end
  local body = r
  if numbered then body = join(pinfo, class, has(flags, FRAGMENT), r) end
  local plain = body
  if has(flags, SEALED) then
    plain = nil
  elseif body and flags % 8 ~= 0 then
    plain = inflate(body, flags % 8)
  end
  if plain then add_body(tree, id, is_error, plain) else tree:add(f.body, rest(body or r)) end
end

local function add_records(tree, pinfo, seq, r, names)
  while more(r) do
    local start = r.at
    local flags_range, id_range = take(r, 1), take(r, 4)
    local body = part(r, (count(r)))
    local item = tree:add(r.tvb(start, r.at - start), "Record")
    local flags = add_flags(item, flags_range)
    local id, name = add_id(item, id_range)
    names[#names + 1] = name
    guarded(item, function() add_message(item, pinfo, id, flags, seq ~= 0, body) end)
  end
end

local function add_frame(root, pinfo, r, names)
  local tree = root:add(evenstep, rest(r))
  take(r, 2)
  tree:add(f.version, take(r, 1))
  local flags = add_flags(tree, take(r, 1))
  local id, name = add_id(tree, take(r, 4))
  local seq = take(r, 4)
  tree:add_le(f.seq, seq)
  tree:add_le(f.length, take(r, 4))
  tree:add_le(f.crc, take(r, 4))
  guarded(tree, function()
    if not has(flags, BATCH) then
      names[#names + 1] = name
      return add_message(tree, pinfo, id, flags, seq:le_uint() ~= 0, r)
    end
    if has(flags, ENVELOPE) then add_envelope(tree, r) end
    add_records(tree, pinfo, seq:le_uint(), r, names)
  end)
end

-- starts_frame also holds for a magic that is cut short.
local function starts_frame(tvb, at)
  local start = tvb:raw(at, math.min(#MAGIC, tvb:len() - at))
  return start ~= "" and start == MAGIC:sub(1, #start)
end

-- add_frames returns where an unfinished frame starts, and its size if its header is whole.
local function add_frames(tvb, pinfo, root)
  local at, size, names = 0, nil, {}
  while at < tvb:len() do
    local left = tvb:len() - at
    size = left >= HEADER and HEADER + tvb(at + 12, 4):le_uint() or nil
    if not starts_frame(tvb, at) or size and size > HEADER + MAX_MESSAGE + 256 then
      root:add(evenstep, tvb(at)):add_proto_expert_info(malformed, "no frame starts here")
      at = at + (tvb:raw(at + 1, left - 1):find(MAGIC, 1, true) or left)
    elseif size and size <= left then
      add_frame(root, pinfo, reader(tvb, at, at + size), names)
      at = at + size
    else
      break
    end
  end
  pinfo.cols.protocol = "Evenstep"
  if #names > 0 then
    pinfo.cols.info:set(table.concat(names, ", ") .. " ")
    pinfo.cols.info:fence()
  end
  return at, size
end
