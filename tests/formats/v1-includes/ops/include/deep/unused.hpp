// Only a macro could name this.
