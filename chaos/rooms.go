package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/internal/localfleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/wire"
)

// Series of the nodes' metrics.
const (
	rooms  = "rooms"
	towns  = rooms + `{kind="town"}`
	fights = rooms + `{kind="fight"}`
)

// zombieAfter is how long a room may be listed or counted without answering. One
// that is closing or moving is so for a moment.
const zombieAfter = 10 * time.Second

// measure adds up a node's series of one name, or reads the one with those labels.
func measure(ctx context.Context, p *localfleet.Process, series string) (int, error) {
	admin := p.Status().Admin
	if admin == "" {
		return 0, fmt.Errorf("%s is down", p.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	rsp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer rsp.Body.Close()
	if rsp.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the metrics of %s: %s", p.Name, rsp.Status)
	}
	page, err := io.ReadAll(rsp.Body)
	return int(scrape.Parse(string(page)).Sum(series)), err
}

// has is measure for one who will ask again.
func has(ctx context.Context, p *localfleet.Process, series string) int {
	n, _ := measure(ctx, p, series)
	return n
}

func (s *scenario) counted(ctx context.Context, series string) (sum int, _ error) {
	for _, p := range s.fleet.Games {
		if p.Status().Ready {
			n, err := measure(ctx, p, series)
			if err != nil {
				return 0, err
			}
			sum += n
		}
	}
	return sum, nil
}

// probeRooms has a stranger join and call every town that is listed. The nodes
// must count no others.
func (s *scenario) probeRooms(ctx context.Context) error {
	stranger := &player{addr: s.crowd.addr}
	if err := stranger.login(ctx, nil); err != nil {
		return err
	}
	defer stranger.Close()
	var zombies, probed int
	err := await(ctx, zombieAfter, func() error {
		zombies = 0
		listed, err := listTowns(ctx, stranger)
		if err != nil {
			return err
		}
		counted, err := s.counted(ctx, towns)
		if err != nil {
			return err
		}
		if probed, zombies = len(listed), max(counted-len(listed), 0); zombies > 0 {
			err = fmt.Errorf("%d towns are counted, and %d listed", counted, len(listed))
		}
		for _, room := range listed {
			if failure := visit(ctx, stranger.Client, room.ID); failure != nil {
				zombies++
				err = errors.Join(err, fmt.Errorf("the town %s is listed, but: %w", room.ID, failure))
			}
		}
		return err
	})
	s.report.RoomsProbed += probed
	return s.noteZombies(zombies, err)
}

// noteZombies returns the error only if that says that they could not be counted.
func (s *scenario) noteZombies(zombies int, err error) error {
	if s.report.ZombieRooms += zombies; zombies > 0 {
		say("%v", err)
		return nil
	}
	return err
}

// listTowns waits out the rate limit, which is no answer.
func listTowns(ctx context.Context, p *player) ([]client.RoomInfo, error) {
	for {
		listed, err := p.ListRooms(ctx, "town")
		if !errors.Is(err, wire.ErrRateLimited) || !pause.For(ctx, 500*time.Millisecond) {
			return listed, err
		}
	}
}

func visit(ctx context.Context, c *client.Client, room string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	seat, err := c.Join(ctx, client.JoinOptions{RoomID: room, Args: &pb.TownJoin{Role: pb.Role_ROLE_TESTER}})
	if err != nil {
		return err
	}
	_, err = client.Call(ctx, seat, &pb.TownCountReq{})
	return errors.Join(err, seat.Leave(ctx))
}

// awaitEmpty follows everyone's leaving. When the last seat is no longer held, no
// room of any kind may be left.
func (s *scenario) awaitEmpty(ctx context.Context) error {
	stranger := &player{addr: s.crowd.addr}
	if err := stranger.login(ctx, nil); err != nil {
		return err
	}
	defer stranger.Close()
	var zombies int
	err := await(ctx, seatHold+zombieAfter, func() error {
		zombies = 0
		counted, err := s.counted(ctx, rooms)
		if err != nil {
			return err
		}
		listed, err := listTowns(ctx, stranger)
		if zombies = max(counted, len(listed)); zombies > 0 {
			return fmt.Errorf("everyone has left, but %d rooms are counted and these listed: %+v", counted, listed)
		}
		return err
	})
	if err == nil {
		say("every room has closed")
	}
	return s.noteZombies(zombies, err)
}
