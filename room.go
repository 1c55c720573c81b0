package evenstep

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/mailbox"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A Room is a group of members with one writer. ID, Kind, InviteCode, Number,
// Fence and Now may be called from anywhere; the other methods only on the room's loop, that
// is, from its hooks, handlers and timers.
type Room struct {
	srv       *Server
	kind      *kind
	id, code  string
	serial    uint64 // order of creation
	family    string // the id of the room that it is a copy of, or its own; "" if a join opened the first
	number    int
	permanent bool
	roomOrigin
	asked   atomic.Bool // to move
	args    *syspb.Args
	loop    mailbox.Mailbox
	packets packetInbox
	ctx     context.Context // for Go
	cancel  context.CancelFunc
	emptied chan struct{} // closed when a closing room has no members left

	// Guarded by the directory's mu.
	places  map[string]*place // by user
	label   string
	locked  bool
	closing bool

	// The loop's.
	hooks     hooks // nil if New failed or game code panicked
	failure   error // why New failed
	members   []*Member
	byUser    map[*user]*Member
	unsent    []*Member // those that may have something to flush
	log       broadcastLog
	shipped   []shipment // of log
	scratch   bufpool.Buffer
	head      []byte // of a record for a trunk
	departure *departure
	timers    map[*Timer]struct{}
	working   int // calls of Go that have not finished
	shutting  bool
	finished  bool
	budget    inputBudget
	meters    map[wire.ID]budgetMeter // of broadcasts that have a budget
}

// ID returns the id by which the room is joined.
func (r *Room) ID() string { return r.id }

// Kind returns the name of the room's kind.
func (r *Room) Kind() string { return r.kind.name }

// InviteCode returns the code of a private room, or "".
func (r *Room) InviteCode() string { return r.code }

// Number tells the copies of a room apart: see [RoomConfig].Copies. It is 1 for
// a room that is no copy.
func (r *Room) Number() int { return r.number }

// Saved returns, in the New hook, what the Save hook of the last room of this id
// gave, or nil.
func (r *Room) Saved() []byte { return r.saved }

// Now returns the time that the members' clients synchronise with.
func (r *Room) Now() time.Time { return r.srv.Now() }

// Args decodes into msg the arguments that the room was created with. It
// leaves msg alone if there were none, and returns wire.ErrBadBody if they are
// anything else, or wire.ErrInvalidField if msg then breaks a rule of its schema.
func (r *Room) Args(msg wire.Message) error { return r.srv.takeArgs(r.args, msg, 0) }

// Members yields the members, away or not, in the order in which they joined.
func (r *Room) Members() iter.Seq[*Member] { return slices.Values(r.members) }

// Len returns the number of members.
func (r *Room) Len() int { return len(r.members) }

// SetLabel sets the text that listings show. It is cut at 256 bytes.
func (r *Room) SetLabel(label string) {
	r.srv.rooms.mu.Lock()
	defer r.srv.rooms.mu.Unlock()
	r.label = strings.ToValidUTF8(label[:min(len(label), maxLabel)], "")
}

// SetLocked makes the room refuse new members, or take them again. Members who
// are away can always come back.
func (r *Room) SetLocked(locked bool) {
	r.srv.rooms.mu.Lock()
	defer r.srv.rooms.mu.Unlock()
	r.locked = locked
}

// Close closes the room when the running hook or handler has returned. Members
// get what was sent to them, then leave with wire.ErrRoomClosed.
func (r *Room) Close() { r.close(wire.ErrRoomClosed) }

func encodeArgs(srv *Server, msg wire.Message) (*syspb.Args, error) {
	if msg == nil {
		return nil, nil
	}
	var buf bufpool.Buffer
	err := srv.encodeBody(&buf, msg)
	return &syspb.Args{Id: uint32(msg.WireType().ID), Body: buf.B}, err
}

// maxArgs bounds what a client can make a room or a seat hold for its life.
const maxArgs = 4 << 10

func checkArgs(args *syspb.Args) error {
	if args.SizeVT() > maxArgs {
		return wire.ErrTooLarge.With("limit", maxArgs)
	}
	return nil
}

func decodeArgs(args *syspb.Args, msg wire.Message) error {
	if args == nil {
		return nil
	}
	if typ := msg.WireType(); typ.Sealed {
		return fmt.Errorf("evenstep: %s is sealed, and the arguments of a room or a join never are", typ.Name)
	} else if wire.ID(args.Id) != typ.ID {
		return fmt.Errorf("%w: the arguments are %v, not %s", wire.ErrBadBody, wire.ID(args.Id), typ.Name)
	}
	if err := wire.CodecOf(msg).Decode(args.Body, msg); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrBadBody, err)
	}
	return nil
}
