package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/examples/demo"
)

const maxDemoBots = 10_000

type demoOptions struct {
	listen, admin, data string
	legacy, legacyCodec string
	bots                int

	// Of the game, and so the same on every node.
	mapFile             string
	fightTime, seatHold time.Duration
	noModule            bool

	// Of its place in a cluster.
	role, name, trunk, advertise string
	nats                         natsFlags
	tethered                     bool
}

func (o *demoOptions) addGameFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.mapFile, "map", "", "play on this Tiled or Moving AI map `file` (default: the demo's own)")
	flags.DurationVar(&o.fightTime, "fight-time", demo.MaxFightTime, "when a fight is drawn, and so how long a drain may wait for one")
	flags.DurationVar(&o.seatHold, "seat-hold", 2*time.Minute, "how long a disconnected player stays in the world")
	flags.BoolVar(&o.noModule, "no-module", false, "do not build the fight for browsers; only bots can fight")
}

// gameFlags passes those on to another process.
func (o demoOptions) gameFlags() []string {
	return []string{
		"--map=" + o.mapFile, "--fight-time=" + o.fightTime.String(), "--seat-hold=" + o.seatHold.String(), "--no-module=" + strconv.FormatBool(o.noModule),
	}
}

func (o demoOptions) checkGame() error {
	switch {
	case o.bots < 0 || o.bots > maxDemoBots:
		return fmt.Errorf("--bots is %d; it must be from 0 to %d", o.bots, maxDemoBots)
	case o.fightTime < time.Second || o.fightTime > demo.MaxFightTime:
		return fmt.Errorf("--fight-time is %v; it must be from 1s to %v", o.fightTime, demo.MaxFightTime)
	case o.seatHold < time.Second || o.seatHold > time.Hour:
		return fmt.Errorf("--seat-hold is %v; it must be from 1s to 1h", o.seatHold)
	}
	return nil
}

func (o *demoOptions) addNodeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.role, "role", "both", "its `role` in a fleet: gateway, game or both")
	flags.StringVar(&o.name, "name", "", "its `name` in a fleet (default: the role and a number)")
	flags.StringVar(&o.trunk, "trunk", "127.0.0.1:0", "take the other nodes' connections on this `address`")
	flags.StringVar(&o.advertise, "advertise", "", "the `host` or host:port at which the other nodes reach it (default: that of --trunk)")
	o.nats.add(cmd)
	flags.BoolVar(&o.tethered, "tethered", false, "be a member of `evenstep cluster`")
	flags.Lookup("tethered").Hidden = true
}

// node returns the settings of the demo's node, whose own NATS would be in dir.
func (o demoOptions) node(dir string) (config cluster.Config, err error) {
	role, known := map[string]cluster.Role{"both": cluster.Both, "gateway": cluster.Gateway, "game": cluster.Game}[o.role]
	switch {
	case !known:
		return config, fmt.Errorf("--role is %q; it must be gateway, game or both", o.role)
	case role != cluster.Both && o.nats.url == "":
		return config, fmt.Errorf("--role %s needs --nats, where it finds the other nodes; `evenstep cluster` starts them all", o.role)
	case role == cluster.Game && (o.bots > 0 || o.legacy != ""):
		return config, errors.New("a game node takes no players, so --bots and --legacy belong on a gateway")
	}
	if err := checkAddress("--trunk", o.trunk); err != nil {
		return config, err
	}
	config = cluster.Config{Role: role, Name: o.name, Listen: o.trunk, Advertise: o.advertise}
	if config.NATS, err = o.nats.config(); config.NATS.URL == "" {
		config.NATS.Dir = filepath.Join(dir, "nats")
	}
	return config, err
}
