package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
)

func defineAgainst(flags *flag.FlagSet) func(*workspace) error {
	copies := flags.Int("copies", 20, "copies of each log")
	small := flags.Int("small", 10_000, "small logs, or 0 for none")
	rounds := flags.Int("rounds", 9, "rounds, of which the median counts")
	return func(w *workspace) error {
		if flags.NArg() == 0 {
			return errors.New("give the other binary, and then any logs")
		}
		other := *w
		other.binary = flags.Arg(0)
		printHeader("Input | CPU s of the other | CPU s | Ratio | Wall s of the other | Wall s")
		compare := func(name, folder string) error {
			costs, err := medians(*rounds, func() (cost, error) { return other.freshScan(folder) }, func() (cost, error) { return w.freshScan(folder) })
			if err != nil {
				return err
			}
			theirs, ours := costs[0], costs[1]
			printRow("%s | %.2f | %.2f | %.2f | %.2f | %.2f", name,
				theirs.cpu.Seconds(), ours.cpu.Seconds(), ours.cpu.Seconds()/theirs.cpu.Seconds(), theirs.wall.Seconds(), ours.wall.Seconds())
			return nil
		}

		for i, log := range flags.Args()[1:] {
			folder := w.path(fmt.Sprint("copies-", i))
			if err := writeCopies(log, folder, "zstd", *copies); err != nil {
				return err
			}
			if err := compare(fmt.Sprint(*copies, " copies of ", filepath.Base(log)), folder); err != nil {
				return err
			}
		}
		if *small == 0 {
			return nil
		}
		if _, err := writeSmallLogs(w.path("small"), *small, 3); err != nil {
			return err
		}
		return compare(fmt.Sprint(*small, " small logs"), w.path("small"))
	}
}
