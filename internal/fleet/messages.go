package fleet

import (
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// These are what servers say to each other about users and rooms, as JSON. Old
// and new nodes run side by side during a deploy, so a field may be added but
// never renamed. What is sent for each message of a player has a binary form of
// its own: see the record kinds.

// The kinds of record. One that is not known is skipped. Numbers are varints,
// and a record of package frame is called a message.
const (
	// From a gateway:

	PresenceRecord = 1 // a Visitor
	LeaveRecord    = 2 // a Leaving
	PacketRecord   = 3 // seat, stream, id, time of arrival; the body
	QualityRecord  = 4 // seat, round trip in ns, loss in millionths, 1 for a lane + 2 for weak

	// To a gateway:

	SeatedRecord = 5 // a Seated
	LeftRecord   = 6 // a Leaving
	FencedRecord = 7 // a Visitor with only User and the newer Fence
	// LogRecord adds to a room's broadcasts, and LogEndRecord forgets them.
	LogRecord    = 8 // room; for each, 1 if it may be compressed, then the message
	LogEndRecord = 9 // room
	// DeliverRecord has seat, stream, room, 1 if its own messages are all plain,
	// and a count of spans. Each span is a length of own bytes, then the first and
	// the number of the broadcasts that follow them. The own bytes come last.
	DeliverRecord    = 10
	SendPacketRecord = 11 // seat, stream, id; the body
	PushRecord       = 12 // the session's 16 bytes; a message
	KickRecord       = 13 // a Kick
)

// A SessionID names a session at its gateway.
type SessionID = [16]byte

// A Visitor is a user as their gateway describes them to another node.
type Visitor struct {
	User string
	// Of two descriptions the newer has the greater Fence, or else the greater News.
	Fence, News uint64

	// The rest is zero if the user has no session.
	Session       SessionID
	Live, Present bool
	Stream        uint64
	Codec         uint8
	Sealing       bool
	Version       uint32
	Attrs         map[string]string
	Addr          netip.Addr
	Quality       wire.Quality
}

// Seated tells a gateway of a seat, before anything else of it.
type Seated struct {
	User        string
	Fence, News uint64
	// Session is the one that asked for the seat. It is zero for an older seat.
	Session SessionID
	Seat    *syspb.Seat
}

// Leaving ends a seat.
type Leaving struct {
	Seat   uint64
	Reason *wire.Error
}

// Kick ends a session.
type Kick struct {
	Session SessionID
	Reason  *wire.Error
}

// A Wish asks for places in one room, by the first of InviteCode, RoomID and Kind
// that is set.
type Wish struct {
	InviteCode, RoomID, Kind string
	// Family narrows a Kind to one room and its copies.
	Family   string
	Users    []string
	ByClient bool
}

// A Spot is a room in which places have been set aside.
type Spot struct {
	Node   NodeID
	RoomID string
	// Overflow is set instead, to its kind, if the room is full and has copies.
	Overflow string
}

// A Survey is what one node has of a kind or a family.
type Survey struct {
	// Vacancy is the serial of the oldest room that the wish fits in, or 0.
	Vacancy  uint64
	Families []Family
}

// A Family is the open copies of one room on one node.
type Family struct {
	ID      string
	Oldest  uint64
	Args    *syspb.Args // only in a Survey's first, which is its oldest
	Numbers []int
}

// An Opening asks for a new room.
type Opening struct {
	Kind, ID           string
	Named              bool // the game chose the id, so it needs a lease
	Private, Permanent bool
	Args               *syspb.Args
	// A copy has its Family and a Number.
	Family string
	Number int
	// Users get places set aside.
	Users []string
	// A room that has Moved keeps its InviteCode, and its Users pass its lock.
	Moved      bool
	InviteCode string
}

// Room describes a room. Serial orders the rooms of all nodes by age.
type Room struct {
	ID, Kind, InviteCode, Label string
	Number, Members, Capacity   int
	Locked                      bool
	Serial                      uint64
}

// A Listing asks for a page of a kind's public rooms.
type Listing struct {
	Kind  string
	After uint64
	Limit int
}

// A Sighting answers the question whether a node has a room.
type Sighting struct{ Found, InDoubt bool }

// A Sitting asks a game node to seat a user.
type Sitting struct {
	Visitor Visitor
	RoomID  string
	Args    *syspb.Args
}

// A Joining asks a gateway to take one of its sessions into a room.
type Joining struct {
	Session SessionID
	Wish    Wish
	Args    *syspb.Args
	// Node is where the room is, if the caller knows.
	Node NodeID
}

// A RoomCall is a request for a room's server handler.
type RoomCall struct {
	RoomID string
	Args   *syspb.Args
}

// A SessionCall is a request for a session's server handler.
type SessionCall struct {
	User string
	Args *syspb.Args
}

// An Eviction asks a gateway to save a user and let go of them.
type Eviction struct {
	User     string
	Instance SessionID
	Again    bool
}

// A Request is a message outside rooms, for the node that handles its module.
type Request struct {
	Visitor Visitor
	Message []byte
}

// A Reply answers a Request whose handler has run. A call that fails with
// wire.ErrUnavailable is tried elsewhere, which a handler's own error must not be.
type Reply struct {
	Body    []byte
	Refusal *wire.Error
}

// An HTTPCall is a player's call that arrived at another gateway than theirs.
type HTTPCall struct {
	User, Name string
	Attrs      map[string]string
	Addr       netip.Addr
	Body       []byte
}

// A Transfer asks a gateway to send a session what it pulls with Token.
type Transfer struct {
	Session     SessionID
	ID          wire.ID
	Name        string
	Description []byte
	Size        int64
	Token       uint64
}

// A Pull asks for the next bytes of a Transfer. An empty answer is their end.
type Pull struct {
	Token    uint64
	Received int64
}

// Time is a node's clock.
type Time struct{ Now time.Duration }

// Why returns the reason, as the very value that a room in the same process
// would have been given.
func (l *Leaving) Why() *wire.Error {
	if l.Reason == nil {
		return wire.ErrKicked
	}
	for _, known := range []*wire.Error{wire.ErrLeft, wire.ErrLoggedOut, wire.ErrKicked, wire.ErrNoSession, wire.ErrTooManySeats} {
		if l.Reason.Code == known.Code && l.Reason.Key == known.Key && len(l.Reason.Args) == 0 {
			return known
		}
	}
	return l.Reason
}
