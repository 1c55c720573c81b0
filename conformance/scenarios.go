package main

import "slices"

// A scenario is played once for each client, with a server of its own.
type scenario struct {
	name string
	play func(*stage)
	// spoil breaks a driver in a way that the scenario must notice.
	spoil spoiler
	// webSocket has it played over WebSocket as well as over TCP.
	webSocket bool
	battles   bool
}

// The slow ones are last.
var scenarios = []scenario{
	{name: "credential", play: keptCredential, spoil: wrong("credential", 0), webSocket: true},
	{name: "refused-login", play: refusedLogin, spoil: wrong("closed", 0)},
	{name: "update-required", play: updateRequired, spoil: wrong("closed", 2)},
	{name: "replaced", play: replacingLogin, spoil: wrong("closed", 1)},
	{name: "kick", play: kick, spoil: wrong("closed", 2), webSocket: true},
	{name: "ban", play: ban, spoil: wrong("closed", 2)},
	{name: "maintenance", play: maintenance, spoil: wrong("resuming", 2)},
	{name: "overload", play: overload, spoil: wrong("connected", 0)},
	{name: "server-time", play: serverTime, spoil: wrong("time", 0)},
	{name: "call", play: typedCall, spoil: wrong("call", 3), webSocket: true},
	{name: "error", play: gameError, spoil: wrong("call", 3)},
	{name: "schema-rule", play: schemaRule, spoil: wrong("call", 3)},
	{name: "pushes", play: pushesInOrder, spoil: swapped("note")},
	{name: "unknown", play: unknownPushesAndFields, spoil: wrong("note", 2)},
	{name: "large", play: largeMessages, spoil: wrong("call", 3), webSocket: true},
	{name: "rooms", play: roomsSeatsAndViews, spoil: wrong("board", 3)},
	{name: "notice", play: notices, spoil: swapped("news")},
	{name: "resync", play: resync, spoil: wrong("board", 2)},
	{name: "outcome-unknown", play: outcomeUnknown, spoil: wrong("call", 1)},
	{name: "cuts", play: numberedThroughCuts, spoil: doubled("note"), webSocket: true},
	{name: "bulk", play: bulkThroughCuts, spoil: wrong("download", 1), webSocket: true},
	{name: "realtime", play: realtimeNeverStale, spoil: doubled("pose"), webSocket: true},
	{name: "soft", play: softSettles, spoil: wrong("flag", 3), webSocket: true},
	{name: "world", play: walkAndSee, spoil: wrong("enter", 1), webSocket: true},
	{name: "battle", play: battleToOneHash, spoil: wrong("outcome", 2), battles: true},
}

// A spoiler turns the reports that a driver has made so far, the newest last,
// into those that are passed on for the newest.
type spoiler func(kind string, reports []entry) []entry

func wrong(target string, field int) spoiler {
	return func(kind string, reports []entry) []entry {
		e := slices.Clone(reports[len(reports)-1])
		if kind == target && field < len(e) {
			e[field] = "2" + e[field]
		}
		return []entry{e}
	}
}

func doubled(target string) spoiler {
	return func(kind string, reports []entry) []entry {
		e := reports[len(reports)-1]
		if kind == target {
			return []entry{e, e}
		}
		return []entry{e}
	}
}

func swapped(target string) spoiler {
	return func(kind string, reports []entry) []entry {
		switch n := len(reports); {
		case kind == target && n == 1:
			return nil
		case kind == target && n == 2:
			return []entry{reports[1], reports[0]}
		default:
			return reports[n-1:]
		}
	}
}
