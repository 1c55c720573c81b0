package capi

// #include "bridge.h"
import "C"

import (
	"runtime"
	"time"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

type program struct {
	named
	sim.Program
	name  string
	info  C.evenstep_program_info
	texts arena
}

func offerProgram(loaded sim.Program, out *C.evenstep_program) error {
	d, err := loaded.Describe()
	if err != nil {
		return err
	}
	id := d.Identity
	p := &program{Program: loaded, name: id.Name}
	p.info = C.evenstep_program_info{
		input_size: C.uint32_t(d.InputSize), layout: C.uint64_t(id.Layout), assets: C.uint64_t(id.Assets), kit: C.uint32_t(id.Kit),
		name: put(&p.texts, id.Name), version: put(&p.texts, id.Version),
	}
	p.register(p)
	*out = p.handle
	return nil
}

func loadModule(module []byte, flags C.uint32_t) (sim.Program, error) {
	// A server's time limits would end the match of an app that the system has paused.
	return wasmhost.Load(module, wasmhost.Config{
		Interpret: flags&C.EVENSTEP_INTERPRET != 0 || runtime.GOOS == "ios", CallTimeout: time.Minute, OpenTimeout: 2 * time.Minute,
	})
}

//export evenstep_program_builtin
func evenstep_program_builtin(out *C.evenstep_program) C.evenstep_status {
	return guard(func() error {
		a := arguments{roomForHandle()}
		if result(&a, "program", out); a.err != nil {
			return a.err
		}
		if Builtin == nil {
			return fail(errNotFound, "the library was built without a simulation")
		}
		return offerProgram(Builtin, out)
	})
}

//export evenstep_program_load
func evenstep_program_load(p C.in_data, size C.size_t, flags C.uint32_t, out *C.evenstep_program) C.evenstep_status {
	return guard(func() error {
		a := arguments{roomForHandle()}
		result(&a, "program", out)
		a.flags("flags", flags, C.EVENSTEP_INTERPRET)
		module := a.body("module", p, size)
		if a.err != nil {
			return a.err
		}
		loaded, err := loadModule(module, flags)
		if err != nil {
			return err
		}
		return offerProgram(loaded, out)
	})
}

//export evenstep_program_get_info
func evenstep_program_get_info(handle C.evenstep_program, out *C.evenstep_program_info) C.evenstep_status {
	return guard(func() error {
		var a arguments
		if p, to := find[*program](&a, "a program", handle), sized(&a, "info", out); a.err == nil {
			write(to, p.info)
		}
		return a.err
	})
}

//export evenstep_program_release
func evenstep_program_release(handle C.evenstep_program) C.evenstep_status {
	return guard(func() error {
		var a arguments
		p := find[*program](&a, "a program", handle)
		if a.err != nil {
			return a.err
		}
		if err := forget(handle); err != nil {
			return err
		}
		p.texts.release()
		return nil
	})
}
