void scale(long block, void** parameters) { (*(float**)parameters[0])[block] *= *(float*)parameters[1]; }
