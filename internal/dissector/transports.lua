-- Frames are known by their magic, so they are found on any port.

function evenstep.dissector(tvb, pinfo, root)
  local at, size = add_frames(tvb, pinfo, root)
  if at < tvb:len() then
    pinfo.desegment_offset = at
    pinfo.desegment_len = size and at + size - tvb:len() or DESEGMENT_ONE_MORE_SEGMENT
  end
  return tvb:len()
end

evenstep:register_heuristic("tcp", function(tvb, pinfo, root)
  if tvb:len() < #MAGIC or not starts_frame(tvb, 0) then return false end
  pinfo.conversation = evenstep
  evenstep.dissector(tvb, pinfo, root)
  return true
end)
DissectorTable.get("tcp.port"):add_for_decode_as(evenstep)

-- A WebSocket's message boundaries mean nothing, and Wireshark joins none for us.
local in_websocket = Proto("evenstep_ws", "Evenstep in WebSocket")

in_websocket:register_heuristic("ws", function(tvb, pinfo, root)
  local earlier = once(pinfo, function()
    local known = directions[direction_key(pinfo)]
    return known and known.unfinished or tvb:len() >= #MAGIC and starts_frame(tvb, 0) and ""
  end)
  if not earlier then return false end
  if earlier ~= "" then tvb = tvb_of(earlier .. tvb:raw(), "Joined WebSocket messages") end
  local at = add_frames(tvb, pinfo, root)
  if not pinfo.visited then
    direction(pinfo).unfinished = at < tvb:len() and tvb:raw(at) or ""
  end
  return true
end)

local LANE_TYPE, LANE_HEADER, LANE_SHORTEST, LANE_LONGEST = 0x05, 13, 30, 1150

lane:register_heuristic("udp", function(tvb, pinfo, root)
  local size = tvb:len()
  -- A lane is replaced long before its packet numbers need more than 4 bytes.
  if size < LANE_SHORTEST or size > LANE_LONGEST or tvb(0, 1):uint() ~= LANE_TYPE or tvb(9, 4):uint() ~= 0 then
    return false
  end
  local tree = root:add(lane, tvb())
  tree:add_le(lane_id, tvb(1, 4))
  tree:add_le(lane_packet, tvb(5, 8))
  tree:add(lane_sealed, tvb(LANE_HEADER))
  pinfo.cols.protocol = "Evenstep lane"
  pinfo.cols.info:set(string.format("Lane 0x%08x, packet %d", tvb(1, 4):le_uint(), tvb(5, 4):le_uint()))
  return true
end)
