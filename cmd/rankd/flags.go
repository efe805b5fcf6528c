package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/config"
)

// serverFlags has one flag for each setting.
func serverFlags() (flags []cli.Flag) {
	for _, setting := range config.All() {
		if setting.IsToggle {
			flags = append(flags, &cli.BoolFlag{Name: setting.Name, Usage: setting.Usage, Local: true})
			continue
		}
		flag := &cli.StringFlag{Name: setting.Name, Value: setting.Default, Usage: setting.Usage, Hidden: setting.Usage == "", Local: true}
		if setting.Name == "requirepass" {
			flag.Sources = cli.EnvVars("RANKD_REQUIREPASS") // Other users can read a command line.
		}
		flags = append(flags, flag)
	}
	return flags
}

func readSettings(command *cli.Command) (_ *config.Values, err error) {
	values := config.Defaults()
	for _, setting := range config.All() {
		if !command.IsSet(setting.Name) {
			continue
		}
		value := command.String(setting.Name)
		if setting.IsToggle {
			value = map[bool]string{true: "yes", false: "no"}[command.Bool(setting.Name)]
		}
		if err := setting.Set(values, value); err != nil {
			return nil, fmt.Errorf("--%s %q: %w", setting.Name, value, err)
		}
	}
	if values.Dir == "" {
		return nil, errors.New("--dir is empty")
	}
	values.Dir, err = filepath.Abs(values.Dir)
	return values, err
}
