"""The C# binding in a game loop, beside what .NET ships."""
