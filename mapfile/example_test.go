package mapfile_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/grid"
)

func Example() {
	// A game would pass an embed.FS, or call Load with a path.
	assets := fstest.MapFS{"hall.tmx": {Data: []byte(`
<map orientation="orthogonal" width="3" height="2" tilewidth="16" tileheight="16">
 <tileset firstgid="1" tilewidth="16" tileheight="16" tilecount="1"/>
 <layer name="Walls" width="3" height="2"><data encoding="csv">0,1,0, 0,0,0</data></layer>
 <objectgroup><object name="start" x="40" y="8"><point/></object></objectgroup>
</map>`)}}
	level, err := mapfile.LoadFS(assets, "hall.tmx", mapfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(level.Grid.Open(grid.Cell{X: 1, Y: 0}), level.Spawns[0].Name, level.Spawns[0].Cell())
	// Output: false start {2 0}
}
