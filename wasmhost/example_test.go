package wasmhost_test

import (
	"fmt"
	"log"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

func Example() {
	module, err := wasmhost.Load(builtModule(), wasmhost.Config{}) // the file from `evenstep build`
	if err != nil {
		log.Fatal(err)
	}
	description, _ := module.Describe()
	machine, err := module.Open(sim.Setup{Seed: 1, Players: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer machine.Close()
	_, err = machine.Step(&sim.Inputs{Held: make([]byte, 2*description.InputSize), Presence: make([]sim.Presence, 2)})
	fmt.Println(description.Identity.Name, err)
	// Output: tiny <nil>
}
