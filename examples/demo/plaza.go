package demo

import (
	"hash/crc32"
	"math"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
)

const (
	maxName    = 20  // characters
	maxLine    = 200 // characters
	maxHistory = 30  // lines
)

var errBadPoint = wire.NewError(9, wire.Argument, 1, "demo.bad_point")

// A plaza is one room's state. Only the room's loop touches it.
type plaza struct {
	room    *evenstep.Room
	players map[*evenstep.Member]*player
	lastID  uint32
	history []*pb.Line
}

type player struct {
	id, look uint32
	name     string
	bot      bool
	walk     walk
}

func newPlaza(room *evenstep.Room) (*plaza, error) {
	return &plaza{room: room, players: make(map[*evenstep.Member]*player)}, nil
}

func (p *plaza) join(m *evenstep.Member) error {
	var visitor pb.Visitor
	if err := m.Args(&visitor); err != nil {
		return err
	}
	// From the user's id, so that a guest looks the same on every visit.
	look := crc32.ChecksumIEEE([]byte(m.UserID()))
	name := defaultName(look)
	if visitor.Name != "" {
		var err error
		if name, err = cleanText(visitor.Name, maxName); err != nil {
			return err
		}
	}
	p.lastID++
	p.players[m] = &player{
		id: p.lastID, look: look, name: name, bot: visitor.Bot,
		walk: walk{path: []point{randomSpot()}, start: p.room.Now()},
	}
	p.announce(m)
	return m.Send(p.snapshot(m))
}

func (p *plaza) leave(m *evenstep.Member, _ error) {
	_ = p.room.Broadcast(&pb.PlayerLeft{Id: p.players[m].id}) // fails only if too large
	delete(p.players, m)
}

func (p *plaza) back(m *evenstep.Member, fresh bool) {
	p.announce(m)
	if fresh {
		_ = m.Send(p.snapshot(m)) // capacity and maxHistory keep it small
	}
}

// announce tells the others how m now is.
func (p *plaza) announce(m *evenstep.Member) {
	_ = p.room.BroadcastExcept(m, &pb.PlayerChanged{Player: p.describe(m)}) // fails only if too large
}

func (p *plaza) describe(m *evenstep.Member) *pb.Player {
	who := p.players[m]
	return &pb.Player{Id: who.id, Name: who.name, Look: who.look, Bot: who.bot, Away: m.Away(), Walk: who.walk.message()}
}

func (p *plaza) snapshot(viewer *evenstep.Member) *pb.Snapshot {
	s := &pb.Snapshot{You: p.players[viewer].id, Ground: groundMessage(), History: p.history}
	for m := range p.room.Members() {
		s.Players = append(s.Players, p.describe(m))
	}
	return s
}

// move takes only a wish from the client. Where the walk starts, which way it
// goes and how fast are the server's.
func (p *plaza) move(m *evenstep.Member, req *pb.MoveReq) (*pb.MoveRsp, error) {
	who, now := p.players[m], p.room.Now()
	path := []point{who.walk.at(now)}
	if req.To != nil {
		to := point{float64(req.To.X), float64(req.To.Y)}
		// NaN would pass through every clamp, and from there to every client.
		if sum := to.x + to.y; math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, errBadPoint
		}
		path = appendRoute(path, nearestWalkable(to))
	}
	who.walk = walk{path: path, start: now}
	err := p.room.Broadcast(&pb.PlayerWalked{Id: who.id, Walk: who.walk.message()})
	return &pb.MoveRsp{DurationMs: uint32(who.walk.duration().Milliseconds())}, err
}

func (p *plaza) rename(m *evenstep.Member, req *pb.RenameReq) (*pb.RenameRsp, error) {
	name, err := cleanText(req.Name, maxName)
	if err != nil {
		return nil, err
	}
	p.players[m].name = name
	return &pb.RenameRsp{Name: name}, p.room.Broadcast(&pb.PlayerChanged{Player: p.describe(m)})
}

func (p *plaza) say(m *evenstep.Member, msg *pb.Say) error {
	text, err := cleanText(msg.Text, maxLine)
	if err != nil {
		return err
	}
	who := p.players[m]
	line := &pb.Line{Player: who.id, Name: who.name, Look: who.look, Text: text}
	p.history = append(p.history, line)
	p.history = p.history[max(0, len(p.history)-maxHistory):]
	return p.room.Broadcast(line)
}
