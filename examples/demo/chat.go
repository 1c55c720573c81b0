package demo

import (
	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/world"
)

const (
	maxHistory = 30 // lines
	earshot    = 24 // cells
)

type spoken struct {
	At   world.Point
	Line *pb.ChatLine
}

func (t *town) say(m *evenstep.Member, msg *pb.ChatSay) error {
	text, err := cleanText(msg.Text)
	if err != nil {
		return err
	}
	e := t.Player(m)
	hero, at := e.State(), e.Pose().Point
	line := &pb.ChatLine{Entity: e.ID(), Name: hero.Name, Look: hero.Look, Role: hero.Role, Text: text}
	if hero.Role == pb.Role_ROLE_PERSON { // bots' small talk would soon push out all else
		t.history = append(t.history[max(0, len(t.history)+1-maxHistory):], spoken{at, line})
	}
	return t.Announce(at, earshot, line)
}

func (t *town) sendHistory(e *entity) error {
	var history pb.ChatHistory
	for _, said := range t.history {
		if apart(said.At, e.Pose().Point) <= earshot {
			history.Lines = append(history.Lines, said.Line)
		}
	}
	return e.Member().Send(&history)
}
