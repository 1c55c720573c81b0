package dialect

import "time"

// A Mode is the job that a server is started for.
type Mode string

// The modes.
const (
	Echo        Mode = "echo"
	Typed       Mode = "typed" // echo with protobuf messages; Evenstep only
	Fanout      Mode = "fanout"
	Batched     Mode = "batched" // fan-out that the game batches by hand; peers only
	Idle        Mode = "idle"
	Lane        Mode = "lane"
	PlainLane   Mode = "plain-lane" // without batched system calls; floor only
	World       Mode = "world"
	PromptWorld Mode = "prompt-world" // reads each acknowledgement as it comes; floor only
	Battle      Mode = "battle"
	Littered    Mode = "littered" // battles beside handlers that make garbage; Evenstep only
	Visit       Mode = "visit"    // logs in and out; Evenstep only
	Join        Mode = "join"     // joins a room by its kind; Evenstep only
)

// Work is what a client and its server agree on beforehand.
type Work struct {
	Mode      Mode
	Heartbeat time.Duration
}
