// The library of app.cpp.
char *pooled(int size) { return new char[size]; }
