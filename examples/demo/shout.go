package demo

import (
	"context"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/chat"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
)

// Announcement is the hook by which a console reaches the players.
func Announcement(text string) wire.Message { return &pb.ShoutAnnouncement{Text: text} }

// hostShouts adds the one channel that all towns share. Only those who ask hear
// it, which spares the bots.
func (g *Game) hostShouts(node *cluster.Node) {
	const channel = "everyone"
	shouts := chat.Define(node, "shouts", chat.Config[pb.Shout]{History: 10})
	evenstep.Handle(g.srv, func(ctx context.Context, s *evenstep.Session, _ *pb.ShoutListenReq) (*pb.ShoutListenRsp, error) {
		// Leaving first gets a member the history again, as after a resync.
		if err := shouts.Leave(ctx, s, channel); err != nil {
			return nil, err
		}
		return nil, shouts.Join(ctx, s, channel)
	})
	evenstep.Handle(g.srv, func(ctx context.Context, s *evenstep.Session, req *pb.ShoutSayReq) (*pb.ShoutSayRsp, error) {
		name, look, err := appearance(s.UserID(), req.Name)
		if err != nil {
			return nil, err
		}
		text, err := cleanText(req.Text)
		if err != nil {
			return nil, err
		}
		return nil, shouts.Say(ctx, s, channel, &pb.Shout{Name: name, Look: look, Text: text})
	})
}
