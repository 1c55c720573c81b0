package demo

import (
	"math"
	"math/rand/v2"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/world"
)

type entity = world.Entity[*pb.Being]

// A town is one world's state. Only the world's loop touches it.
type town struct {
	world.World[*pb.Being]
	land      *Land
	history   []spoken
	gateTimer *evenstep.Timer

	game          *Game
	dens          map[*entity]den
	bouts         []*bout // those that are not over
	warmedUp      bool
	watching      map[*entity]*bout
	challenges    map[*entity]*challenge // under both of its heroes
	lastChallenge uint64
	rebuffed      map[[2]*entity]bool // by challenger and challenged
	recordings    []*pb.Recording     // the newest first
}

func (t *town) open(g *Game) error {
	t.prepare(g)
	return t.spawnMonsters()
}

func (t *town) prepare(g *Game) {
	t.game, t.land = g, g.config.Land
	t.dens, t.watching = make(map[*entity]den), make(map[*entity]*bout)
	t.challenges, t.rebuffed = make(map[*entity]*challenge), make(map[[2]*entity]bool)
	if len(t.land.gate) > 0 {
		t.timeGate()
	}
}

func (t *town) join(e *entity) error {
	var args pb.TownJoin
	if err := e.Member().Args(&args); err != nil {
		return err
	}
	name, look, err := appearance(e.Member().UserID(), args.Name)
	if err != nil {
		return err
	}
	hero := e.Edit()
	hero.Kind, hero.Name, hero.Look, hero.Role = pb.Kind_KIND_HERO, name, look, pb.Role_ROLE_PERSON
	ground := t.land.ground
	place := rand.N(min(len(ground), 12))
	if args.Role == pb.Role_ROLE_RESIDENT || args.Role == pb.Role_ROLE_TESTER {
		// The power crowds them towards the start.
		hero.Role, place = args.Role, int(math.Pow(rand.Float64(), 2.2)*float64(len(ground)))
		if hero.Brawler = args.Brawler; hero.Brawler && hero.Role == pb.Role_ROLE_RESIDENT {
			place = rand.N(min(len(ground), 60))
		}
	} else {
		e.SetPriority(4)
		hero.Newcomer, hero.User = true, e.Member().UserID()
	}
	e.Teleport(middle(ground[place]))
	return t.sendHistory(e)
}

func (t *town) back(e *entity, fresh bool) {
	if e.Edit().Away = false; fresh {
		_ = t.sendHistory(e) // maxHistory keeps it small
		t.remind(e)
	}
}

func (t *town) leave(e *entity, _ error) {
	t.disengage(e)
	if b := t.boutOf(e); b != nil && b.match != nil {
		b.match.Remove(e.Member().UserID(), nil)
	}
}

// visible shows residents only people and themselves. Hundreds of them share
// the server's process, and watching each other would be most of its work. The
// few brawlers among them also see whom they might fight.
func (t *town) visible(viewer, e *entity) bool {
	v, seen := viewer.State(), e.State()
	return v.Role != pb.Role_ROLE_RESIDENT || e == viewer || seen.Role == pb.Role_ROLE_PERSON ||
		v.Brawler && (seen.Brawler || seen.Kind != pb.Kind_KIND_HERO)
}

func (t *town) rename(m *evenstep.Member, req *pb.TownRenameReq) (*pb.TownRenameRsp, error) {
	name, err := cleanText(req.Name)
	if err != nil {
		return nil, err
	}
	t.Player(m).Edit().Name = name
	return &pb.TownRenameRsp{Name: name}, nil
}

func (t *town) count(*evenstep.Member, *pb.TownCountReq) (*pb.TownCountRsp, error) {
	return &pb.TownCountRsp{Players: uint32(t.Room().Len())}, nil
}

func (t *town) scenery(*evenstep.Member, *pb.TownSceneryReq) (*pb.TownSceneryRsp, error) {
	return &pb.TownSceneryRsp{Letters: t.land.letters, Landmarks: t.land.landmarks}, nil
}
