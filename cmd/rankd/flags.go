package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/config"
)

// serverFlags has one flag for each setting.
func serverFlags() (flags []cli.Flag) {
	for _, setting := range config.All() {
		if setting.IsToggle {
			flags = append(flags, &cli.BoolFlag{Name: setting.Name, Usage: setting.Usage, Local: true, Sources: cli.EnvVars(environmentVariable(setting))})
		} else {
			flags = append(flags, &cli.StringFlag{
				Name: setting.Name, Value: setting.Default, Usage: setting.Usage, Hidden: setting.Usage == "", Local: true, Sources: cli.EnvVars(environmentVariable(setting)),
			})
		}
	}
	return flags
}

func environmentVariable(setting config.Setting) string {
	return "RANKD_" + strings.ToUpper(strings.ReplaceAll(setting.Name, "-", "_"))
}

func readSettings(command *cli.Command) (_ *config.Values, err error) {
	values := config.Defaults()
	for _, setting := range config.All() {
		value := command.String(setting.Name)
		// Kubernetes sets RANKD_PORT=tcp://... in every pod beside a service named rankd.
		if !command.IsSet(setting.Name) || setting.Name == "port" && strings.HasPrefix(value, "tcp://") {
			continue
		}
		if setting.IsToggle {
			value = map[bool]string{true: "yes", false: "no"}[command.Bool(setting.Name)]
		}
		if err := setting.Set(values, value); err != nil {
			return nil, fmt.Errorf("--%s or %s is %q: %w", setting.Name, environmentVariable(setting), value, err)
		}
	}
	if values.Dir == "" {
		return nil, errors.New("--dir is empty")
	}
	values.Dir, err = filepath.Abs(values.Dir)
	return values, err
}
