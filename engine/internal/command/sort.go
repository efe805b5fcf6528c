package command

func sortCommands() []Definition { return nil }
